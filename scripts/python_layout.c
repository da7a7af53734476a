// Prints the Layout (preload/agent/python/layout.h) of the CPython whose headers it is built with.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <pycore_interp.h>
#include <pycore_runtime.h>
#include <stddef.h>
#include <stdio.h>
#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <pycore_frame.h>
#endif

#define VALUE(name, value) printf("  ." #name " = %ld,\n", (long)(value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))
#define PUBLISHED(name, member)              \
  printf("    {%zu, &Layout::" #name "},\n", \
         offsetof(_PyRuntimeState, debug_offsets) + offsetof(_Py_DebugOffsets, member))

static void print_threads(void) {
  FIELD(first_interpreter, _PyRuntimeState, interpreters.head);
  FIELD(next_interpreter, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
  FIELD(first_thread, PyInterpreterState, threads.head);
#else
  FIELD(first_thread, PyInterpreterState, tstate_head);
#endif
#if PY_MINOR_VERSION >= 12
  FIELD(gil, PyInterpreterState, ceval.gil);
#else
  FIELD(gil, _PyRuntimeState, ceval.gil);
#endif
  VALUE(gil_size, sizeof(struct _gil_runtime_state));
  FIELD(gil_holder, struct _gil_runtime_state, last_holder);
  FIELD(gil_locked, struct _gil_runtime_state, locked);
  FIELD(collector, PyInterpreterState, gc);
  FIELD(collector_is_running, struct _gc_runtime_state, collecting);
  FIELD(next_thread, PyThreadState, next);
  FIELD(thread_interpreter, PyThreadState, interp);
  FIELD(thread_handle, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 11
  FIELD(thread_tid, PyThreadState, native_thread_id);
#endif
#if PY_MINOR_VERSION >= 13
  FIELD(thread_frame, PyThreadState, current_frame);
#elif PY_MINOR_VERSION >= 11
  FIELD(thread_frame, PyThreadState, cframe);
  FIELD(c_frame_frame, _PyCFrame, current_frame);
#else
  FIELD(thread_frame, PyThreadState, frame);
#endif
}

static void print_frames(void) {
#if PY_MINOR_VERSION >= 13
  FIELD(frame_caller, _PyInterpreterFrame, previous);
  FIELD(frame_code, _PyInterpreterFrame, f_executable);
  FIELD(frame_position, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
  FIELD(frame_caller, _PyInterpreterFrame, previous);
  FIELD(frame_code, _PyInterpreterFrame, f_code);
  FIELD(frame_position, _PyInterpreterFrame, prev_instr);
#else
  FIELD(frame_caller, PyFrameObject, f_back);
  FIELD(frame_code, PyFrameObject, f_code);
  FIELD(frame_position, PyFrameObject, f_lasti);
#endif
#if PY_MINOR_VERSION >= 12
  FIELD(frame_owner, _PyInterpreterFrame, owner);
  VALUE(last_python_owner, FRAME_OWNED_BY_FRAME_OBJECT);
#elif PY_MINOR_VERSION == 11
  FIELD(frame_is_entry, _PyInterpreterFrame, is_entry);
#endif
}

static void print_objects(void) {
  FIELD(object_type, PyObject, ob_type);
  FIELD(code_name, PyCodeObject, co_name);
  FIELD(code_file, PyCodeObject, co_filename);
  FIELD(code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 10
  FIELD(code_lines, PyCodeObject, co_linetable);
#else
  FIELD(code_lines, PyCodeObject, co_lnotab);
#endif
#if PY_MINOR_VERSION >= 11
  FIELD(code_instructions, PyCodeObject, co_code_adaptive);
  FIELD(code_qualified_name, PyCodeObject, co_qualname);
#else
  FIELD(code_bytes, PyCodeObject, co_code);
#endif
  FIELD(bytes_size, PyVarObject, ob_size);
  FIELD(bytes_data, PyBytesObject, ob_sval);
  FIELD(text_length, PyASCIIObject, length);
  FIELD(text_state, PyASCIIObject, state);
  VALUE(ascii_data, sizeof(PyASCIIObject));
  VALUE(compact_data, sizeof(PyCompactUnicodeObject));
  PyASCIIObject text[3] = {{.state.kind = 1}, {.state.compact = 1}, {.state.ascii = 1}};
  VALUE(kind_bit, __builtin_ctz(*(unsigned*)&text[0].state));
  VALUE(compact_bit, __builtin_ctz(*(unsigned*)&text[1].state));
  VALUE(ascii_bit, __builtin_ctz(*(unsigned*)&text[2].state));
}

static void print_published(void) {
#if PY_MINOR_VERSION >= 13
  FIELD(free_threaded, _PyRuntimeState, debug_offsets.free_threaded);
  puts("  .published = {{");
  PUBLISHED(first_interpreter, runtime_state.interpreters_head);
  PUBLISHED(next_interpreter, interpreter_state.next);
  PUBLISHED(first_thread, interpreter_state.threads_head);
  PUBLISHED(gil, interpreter_state.ceval_gil);
  PUBLISHED(collector, interpreter_state.gc);
  PUBLISHED(collector_is_running, gc.collecting);
  PUBLISHED(thread_handle, thread_state.thread_id);
  PUBLISHED(thread_tid, thread_state.native_thread_id);
  PUBLISHED(thread_frame, thread_state.current_frame);
  puts("  }},");
#endif
}

int main(void) {
  puts("{");
  VALUE(minor_version, PY_MINOR_VERSION);
  print_threads();
  print_frames();
  print_objects();
  print_published();
  puts("},");
}
