// Drops files on an X window, as a file manager does (XDND, version 5).
//
//   drop WINDOW URI-LIST
#include <X11/Xlib.h>
#include <stdlib.h>
#include <string.h>

static Display* display;
static Window source, target;

static Atom atom(const char* name) {
  return XInternAtom(display, name, False);
}

static void tell(const char* type, long second, long third, long fifth) {
  XEvent event = {.xclient = {.type = ClientMessage,
                              .window = target,
                              .message_type = atom(type),
                              .format = 32,
                              .data.l = {(long)source, second, third, 0, fifth}}};
  XSendEvent(display, target, False, NoEventMask, &event);
}

static void hand_over(const XSelectionRequestEvent* request, const char* text) {
  XChangeProperty(display, request->requestor, request->property, request->target, 8,
                  PropModeReplace, (const unsigned char*)text, (int)strlen(text));
  XEvent reply = {.xselection = {.type = SelectionNotify,
                                 .requestor = request->requestor,
                                 .selection = request->selection,
                                 .target = request->target,
                                 .property = request->property}};
  XSendEvent(display, request->requestor, False, NoEventMask, &reply);
}

int main(int argc, char** argv) {
  display = XOpenDisplay(NULL);
  if (argc != 3 || display == NULL) return 2;
  target = strtoul(argv[1], NULL, 10);
  source = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, 1, 1, 0, 0, 0);
  XSetSelectionOwner(display, atom("XdndSelection"), source, CurrentTime);
  tell("XdndEnter", 5L << 24, (long)atom("text/uri-list"), 0);
  tell("XdndPosition", 0, 600L << 16 | 300, (long)atom("XdndActionCopy"));
  for (;;) {
    XEvent event;
    XNextEvent(display, &event);
    if (event.type == SelectionRequest) hand_over(&event.xselectionrequest, argv[2]);
    if (event.type != ClientMessage) continue;
    if (event.xclient.message_type == atom("XdndFinished")) return 0;
    if (event.xclient.message_type == atom("XdndStatus")) tell("XdndDrop", 0, CurrentTime, 0);
  }
}
