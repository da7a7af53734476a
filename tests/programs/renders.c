// Steps a simulation that draws a frame with OSMesa now and then: renders STEPS STEPS_A_FRAME
#include <GL/osmesa.h>
#include <stdlib.h>

enum { kSide = 512 };
static unsigned char pixels[kSide * kSide * 4];

static void draw_frame(void) {
  glClear(GL_COLOR_BUFFER_BIT);
  glBegin(GL_TRIANGLES);
  for (int corner = 0; corner < 3 * 40; corner++) {
    glColor4f((float)(corner % 5) / 4, (float)(corner % 7) / 6, 1, 0.5F);
    glVertex2f((float)(corner % 3) - 1, corner % 3 == 1 ? 1 : -1);
  }
  glEnd();
  glFinish();
}

int main(int argc, char** argv) {
  OSMesaContext context = argc == 3 ? OSMesaCreateContext(OSMESA_RGBA, NULL) : NULL;
  if (context == NULL || !OSMesaMakeCurrent(context, pixels, GL_UNSIGNED_BYTE, kSide, kSide))
    return 2;
  glEnable(GL_BLEND);
  glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
  for (long step = 0; step < strtol(argv[1], NULL, 10); step++) {
    for (volatile int i = 0; i < 4000000; i++) {
    }
    if (step % strtol(argv[2], NULL, 10) == 0) draw_frame();
  }
}
