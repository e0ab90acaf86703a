// The embedded Python interpreter. No thread holds its lock between calls.
//
// It uses the C API directly: the few calls needed here do not repay the seconds that pybind11 adds
// to every unit that includes the library.
#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fxbench/core/detail/problem.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/python/detail/executable.hpp>
#include <fxbench/python/detail/modules.hpp>

namespace fxbench {

/// An exception that Python code raised.
struct PythonError : Error {
  using Error::Error;
};

namespace detail::python {

inline bool& is_ours() {
  static bool ours = false;
  return ours;
}

/// Has Python's exit handlers run when the process exits, and keeps the lock from then on.
///
/// PyTorch has thread-local Python objects that crash if they are destroyed without it. Those are
/// destroyed last in, first out, so this is called again after a user's code has run.
inline void lock_at_exit() {
  if (!is_ours() || ::gettid() != ::getpid()) return;
  const auto finish = [](void* /*unused*/) {
    PyGILState_Ensure();
    PyRun_SimpleString("import atexit; atexit._run_exitfuncs()");
  };
  abi::__cxa_thread_atexit(finish, nullptr, &is_ours());
}

/// Starts the interpreter, or joins one that runs. It is never finalised: PyTorch cannot be
/// unloaded.
inline void start() {
  static std::mutex mutex;
  if (Py_IsInitialized() != 0) return;
  const std::scoped_lock lock(mutex);
  if (Py_IsInitialized() != 0) return;
  const std::string path = executable();
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.install_signal_handlers = 0;
  config.parse_argv = 0;
  config.buffered_stdio = 0;  // Nothing would flush it at exit.
  config.configure_c_stdio = 0;
  // The executable selects the virtual environment, and Inductor starts its workers with it.
  PyStatus status = PyConfig_SetBytesString(&config, &config.executable, path.c_str());
  if (PyStatus_Exception(status) == 0) status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status) != 0) {
    throw Error("cannot start " + path + ": " + (status.err_msg != nullptr ? status.err_msg : ""));
  }
  PyEval_SaveThread();
  is_ours() = true;
  lock_at_exit();
}

/// Gives the interpreter lock up if this thread has it. Autograd's threads need it during backward.
class Unlocked : boost::noncopyable {
 public:
  Unlocked()
      : state_(Py_IsInitialized() != 0 && PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr) {
  }
  ~Unlocked() {
    if (state_ != nullptr) PyEval_RestoreThread(state_);
  }

 private:
  PyThreadState* state_;
};

/// Holds the interpreter lock.
class Lock : boost::noncopyable {
 public:
  Lock() : state_((start(), PyGILState_Ensure())) {}
  ~Lock() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

[[noreturn]] inline void throw_python_error();

/// Passes on the result of a C API call, and throws the exception that a null one stands for.
inline PyObject* checked(PyObject* result) {
  if (result == nullptr) throw_python_error();
  return result;
}

/// A Python object that may be copied and dropped without the lock.
class Object {
 public:
  Object() = default;

  /// Takes over a new reference from a C API call, with the lock held.
  explicit Object(PyObject* result)
      : pointer_(checked(result), [](PyObject* pointer) {
          if (Py_IsInitialized() == 0) return;  // A joined interpreter may have ended first.
          const Lock lock;
          Py_DECREF(pointer);
        }) {}

  /// For use with the lock held.
  [[nodiscard]] PyObject* get() const { return pointer_.get(); }

  /// Calls it with no arguments and drops the result.
  void operator()() const {
    const Lock lock;
    Py_DECREF(checked(PyObject_CallNoArgs(get())));
  }

  [[nodiscard]] std::string str() const {
    const Lock lock;
    const Object text(PyObject_Str(get()));
    const Object bytes(PyUnicode_AsEncodedString(text.get(), "utf-8", "replace"));
    return {PyBytes_AsString(bytes.get()), static_cast<std::size_t>(PyBytes_Size(bytes.get()))};
  }

  [[nodiscard]] bool truth() const {
    const Lock lock;
    const int truth = PyObject_IsTrue(get());
    if (truth < 0) throw_python_error();
    return truth != 0;
  }

  /// The `str` of each item of a list or a tuple.
  [[nodiscard]] std::vector<std::string> strings() const {
    const Lock lock;
    std::vector<std::string> all(
        static_cast<std::size_t>(std::max<Py_ssize_t>(PySequence_Size(get()), 0)));
    for (Py_ssize_t i = 0; std::string & one : all)
      one = Object(PySequence_GetItem(get(), i++)).str();
    return all;
  }

 private:
  std::shared_ptr<PyObject> pointer_;
};

/// A function of interpreter.py or of what that imports, with the lock held.
inline PyObject* support(const char* function) {
  static PyObject* globals = nullptr;
  if (globals == nullptr) {
    const Source source = python_modules().source("interpreter");
    PyObject* fresh = PyDict_New();
    PyObject* done = PyRun_String(source_text(source).c_str(), Py_file_input, fresh, fresh);
    if (done == nullptr) {
      PyErr_Print();
      throw Error("the standard library of " + executable() + " cannot be imported");
    }
    Py_DECREF(done);
    globals = fresh;
  }
  return PyDict_GetItemString(globals, function);
}

/// Throws the pending exception as ours.
inline void throw_python_error() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* trace = nullptr;
  PyErr_Fetch(&type, &value, &trace);
  PyErr_NormalizeException(&type, &value, &trace);
  if (value == nullptr) throw PythonError("Python failed without an exception");
  if (trace != nullptr) PyException_SetTraceback(value, trace);
  Py_XDECREF(trace);
  Py_XDECREF(type);
  const Object error(value);
  const auto failure = Object(PyObject_CallOneArg(support("failure_of"), value)).strings();
  if (failure[0] == "Skipped") throw Skipped(failure[1]);
  if (failure[0] == "InputError") throw InputError(failure[1]);
  if (failure[0] == "NeedsVariables") throw NeedsVariables{split(failure[1], '\n')};
  throw PythonError(failure[1]);
}

/// The global variables of a script. Copies refer to the same variables.
class Namespace {
 public:
  Namespace() {
    const Lock lock;
    globals_ = Object(Py_BuildValue("{ss}", "__name__", "fxbench_script"));
  }

  void exec(const std::string& code) const { static_cast<void>(run(code, "exec")); }

  /// Defines all of `source`.
  explicit Namespace(const Source& source) : Namespace() { define(source); }

  /// Runs the imports and helpers of `source`, but no module of ours that has run here already.
  /// A Python module that is not installed is a reason to skip.
  void define(const Source& source) const {
    const Lock lock;
    const Object done(PyObject_CallFunction(support("import_or_skip"), "sO",
                                            join(source.imports, "\n").c_str(), globals_.get()));
    for (const std::string& helper : source.helpers) exec(helper);
  }

  template <class... Arguments>
  Object call(std::string_view function, const Arguments&... arguments) const {
    return eval(python_call(function, arguments...));
  }

  [[nodiscard]] Object eval(const std::string& expression) const { return run(expression, "eval"); }

  void set(const char* name, const Object& value) const {
    const Lock lock;
    PyDict_SetItemString(globals_.get(), name, value.get());
  }

  /// A namespace that starts with these variables, and whose changes stay its own.
  [[nodiscard]] Namespace branch() const {
    const Lock lock;
    Namespace copy;
    copy.globals_ = Object(PyDict_Copy(globals_.get()));
    return copy;
  }

  /// Drops every variable. Functions refer back to their globals, so without this the tensors in a
  /// namespace live until the next garbage collection.
  void clear() const noexcept {
    if (Py_IsInitialized() == 0) return;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyDict_Clear(globals_.get());
    PyGILState_Release(state);
  }

 private:
  [[nodiscard]] Object run(const std::string& code, const char* mode) const {
    const Lock lock;
    return Object(PyObject_CallFunction(support("run"), "ssO", code.c_str(), mode, globals_.get()));
  }

  Object globals_;
};

/// A namespace that is emptied when its last owner lets go.
inline std::shared_ptr<const Namespace> owned(Namespace scope) {
  return {new Namespace(std::move(scope)), [](const Namespace* held) {
            held->clear();
            delete held;
          }};
}

/// Stays inside a context manager, on this thread, for as long as it lives.
class Entered : boost::noncopyable {
 public:
  Entered() = default;
  explicit Entered(const Object& manager) {
    const Lock lock;
    Py_DECREF(checked(PyObject_CallMethod(manager.get(), "__enter__", nullptr)));
    manager_ = manager;
  }
  ~Entered() {
    if (manager_.get() == nullptr) return;
    const Lock lock;
    PyObject* done =
        PyObject_CallMethod(manager_.get(), "__exit__", "OOO", Py_None, Py_None, Py_None);
    if (done == nullptr) PyErr_WriteUnraisable(manager_.get());
    Py_XDECREF(done);
  }

 private:
  Object manager_;
};

}  // namespace detail::python
}  // namespace fxbench
