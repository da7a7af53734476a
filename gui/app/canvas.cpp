#include "gui/app/canvas.h"

#include <GL/glcorearb.h>
#include <GLFW/glfw3.h>
#include <backends/imgui_impl_opengl3.h>
#include <fmt/core.h>
#include <stb_image_write.h>

#include "base/error.h"

namespace perfwrap::gui {
namespace {

template <class Function>
Function look_up(const char* name) {
  const GLFWglproc found = glfwGetProcAddress(name);
  if (found == nullptr) throw Error(fmt::format("this OpenGL lacks {}", name));
  return reinterpret_cast<Function>(found);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define PERFWRAP_GL(name) decltype(&::gl##name) name = look_up<decltype(&::gl##name)>("gl" #name)

struct Canvas::Gl {
  PERFWRAP_GL(GenTextures);
  PERFWRAP_GL(BindTexture);
  PERFWRAP_GL(TexParameteri);
  PERFWRAP_GL(TexImage2D);
  PERFWRAP_GL(TexSubImage2D);
  PERFWRAP_GL(GenFramebuffers);
  PERFWRAP_GL(BindFramebuffer);
  PERFWRAP_GL(CheckFramebufferStatus);
  PERFWRAP_GL(GenRenderbuffers);
  PERFWRAP_GL(BindRenderbuffer);
  PERFWRAP_GL(RenderbufferStorage);
  PERFWRAP_GL(FramebufferRenderbuffer);
  PERFWRAP_GL(ClearColor);
  PERFWRAP_GL(Clear);
  PERFWRAP_GL(PixelStorei);
  PERFWRAP_GL(ReadPixels);
};

Canvas::Canvas() : gl_(std::make_unique<const Gl>()) {
  if (!ImGui_ImplOpenGL3_Init("#version 150")) throw Error("OpenGL 3.2 could not be started");
}

Canvas::~Canvas() {
  ImGui_ImplOpenGL3_Shutdown();
}

ImTextureID Canvas::texture(size_t index) {
  while (textures_.size() <= index) gl_->GenTextures(1, &textures_.emplace_back().name);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the back end takes the name out again
  return reinterpret_cast<ImTextureID>(uintptr_t{textures_[index].name});
}

void Canvas::reload_fonts() {
  ImGui_ImplOpenGL3_DestroyDeviceObjects();
  ImGui_ImplOpenGL3_CreateDeviceObjects();
}

void Canvas::draw_off_screen(int width, int height) {
  GLuint frame = 0;
  GLuint pixels = 0;
  gl_->GenRenderbuffers(1, &pixels);
  gl_->BindRenderbuffer(GL_RENDERBUFFER, pixels);
  gl_->RenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, width, height);
  gl_->GenFramebuffers(1, &frame);
  gl_->BindFramebuffer(GL_FRAMEBUFFER, frame);
  gl_->FramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, pixels);
  if (gl_->CheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE)
    throw Error(fmt::format("this OpenGL cannot draw a picture of {}x{}", width, height));
}

void Canvas::draw(const Ui& ui) {
  for (size_t index = 0; index < ui.pictures(); ++index) {
    const Picture& picture = ui.picture(index);
    Texture& texture = textures_[index];
    gl_->BindTexture(GL_TEXTURE_2D, texture.name);
    if (texture.width != picture.width() || texture.height != picture.height()) {
      texture = {texture.name, picture.width(), picture.height()};
      gl_->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
      gl_->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
      gl_->TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, texture.width, texture.height, 0, GL_RGBA,
                      GL_UNSIGNED_BYTE, nullptr);
    }
    gl_->TexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, texture.width, texture.height, GL_RGBA,
                       GL_UNSIGNED_BYTE, picture.pixels());
  }
  const ImVec4 paper = ImGui::ColorConvertU32ToFloat4(ui.colours().paper);
  gl_->ClearColor(paper.x, paper.y, paper.z, 1);
  gl_->Clear(GL_COLOR_BUFFER_BIT);
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
}

std::string Canvas::png(int width, int height) const {
  constexpr int kChannels = 3;
  std::vector<uint8_t> pixels(static_cast<size_t>(width) * height * kChannels);
  gl_->PixelStorei(GL_PACK_ALIGNMENT, 1);
  gl_->ReadPixels(0, 0, width, height, GL_RGB, GL_UNSIGNED_BYTE, pixels.data());
  std::string bytes;
  const auto append = [](void* to, void* data, int size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(data), size);
  };
  stbi_flip_vertically_on_write(1);
  // Rows as their differences from the one above: lanes pack well so, and trying others is slow.
  stbi_write_force_png_filter = 2;
  if (stbi_write_png_to_func(append, &bytes, width, height, kChannels, pixels.data(), 0) == 0)
    throw Error("there is too little memory for the picture");
  return bytes;
}

}  // namespace perfwrap::gui
