//! `terrace_compiler`, and the two ways to compile.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::num::NonZeroUsize;
use std::path::Path;

use terrace::{Backend, Program, Remark, command};
use terrace_rt::boundary::{self, Output, guard, required};
use terrace_rt::{Function, Result, Status};

use crate::compiled;

/// For each `terrace_floating_point` from 0 on, whether it is strict and whether it is fast.
const FLOATING_POINT: [(bool, bool); 3] = [(false, false), (true, false), (false, true)];

#[derive(Default)]
struct Compiler {
    backend: Backend,
    floating_point: (bool, bool),
    threads: Option<NonZeroUsize>,
    entry: Option<String>,
    gradients: Vec<usize>,
    trusts_bundles: bool,
    remarks: Option<RemarkHandler>,
}

type RemarkFunction = unsafe extern "C" fn(context: *mut c_void, remark: *const c_char);

#[derive(Clone, Copy)]
struct RemarkHandler {
    function: RemarkFunction,
    context: *mut c_void,
}

// SAFETY: the header says that the handler may run on another thread.
unsafe impl Send for RemarkHandler {}

impl RemarkHandler {
    fn call(&self, remark: &Remark) {
        let text = boundary::c_string(&remark.to_string());
        // SAFETY: the header asks for a handler that takes this context, for as long as it may be called.
        unsafe { (self.function)(self.context, text.as_ptr()) }
    }
}

impl Compiler {
    fn compile(&self, program: Program) -> Result<Function> {
        let program = match program {
            // SAFETY: whoever sets the option vouches for the bundle, as for any executable file.
            Program::Bundle(bundle) if self.trusts_bundles => Program::Bundle(unsafe { bundle.trusted() }),
            program => program,
        };
        let (is_strict, is_fast) = self.floating_point;
        let mut compiler = terrace::Compiler::default()
            .backend(self.backend)
            .strict_fp(is_strict)
            .fast_math(is_fast)
            .gradients(self.gradients.iter().copied());
        if let Some(entry) = &self.entry {
            compiler = compiler.entry(entry);
        }
        if let Some(threads) = self.threads {
            compiler = compiler.threads(threads);
        }
        if let Some(handler) = self.remarks {
            compiler = compiler.remarks(move |remark| handler.call(remark));
        }
        // A thread of C's may have a very small stack.
        let executable = command::with_large_stack(|| compiler.compile(program)).map_err(compiled::error)?;
        Ok(compiled::function(executable, self.backend))
    }
}

fn set(compiler: Option<&mut Compiler>, change: impl FnOnce(&mut Compiler) -> Result) -> Status {
    guard(|| change(required(compiler, "compiler")?))
}

/// What a value of one of the header's enumerations stands for.
fn choose<T: Copy>(choices: &[T], code: i32, type_name: &str) -> Result<T> {
    let choice = usize::try_from(code).ok().and_then(|index| choices.get(index).copied());
    choice.ok_or_else(|| Status::Usage.because(format_args!("{code} is not a `{type_name}`")))
}

fn text<'a>(string: &'a CStr, name: &str) -> Result<&'a str> {
    string.to_str().map_err(|_| Status::Usage.because(format_args!("`{name}` is not UTF-8")))
}

fn path_of(string: &CStr) -> Result<&Path> {
    cfg_select! {
        unix => { Ok(Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(string.to_bytes()))) }
        _ => { text(string, "path").map(Path::new) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn terrace_compiler_new(compiler: Output<Option<Box<Compiler>>>) -> Status {
    boundary::create(compiler, "compiler", || Ok(Compiler::default()))
}

#[unsafe(no_mangle)]
extern "C" fn terrace_compiler_free(compiler: Option<Box<Compiler>>) {
    boundary::free(compiler);
}

#[unsafe(no_mangle)]
extern "C" fn terrace_compiler_set_backend(compiler: Option<&mut Compiler>, backend: i32) -> Status {
    set(compiler, |it| choose(&Backend::BUILTIN, backend, "terrace_backend").map(|backend| it.backend = backend))
}

#[unsafe(no_mangle)]
extern "C" fn terrace_compiler_set_floating_point(compiler: Option<&mut Compiler>, mode: i32) -> Status {
    set(compiler, |it| choose(&FLOATING_POINT, mode, "terrace_floating_point").map(|mode| it.floating_point = mode))
}

#[unsafe(no_mangle)]
extern "C" fn terrace_compiler_set_threads(compiler: Option<&mut Compiler>, threads: usize) -> Status {
    guard(|| required(compiler, "compiler").map(|it| it.threads = NonZeroUsize::new(threads)))
}

#[unsafe(no_mangle)]
extern "C" fn terrace_compiler_set_trust_bundles(compiler: Option<&mut Compiler>, trusted: c_int) -> Status {
    guard(|| required(compiler, "compiler").map(|it| it.trusts_bundles = trusted != 0))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_compiler_set_remark_handler(
    compiler: Option<&mut Compiler>,
    handler: Option<RemarkFunction>,
    context: *mut c_void,
) -> Status {
    let handler = handler.map(|function| RemarkHandler { function, context });
    guard(|| required(compiler, "compiler").map(|it| it.remarks = handler))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_compiler_set_entry(compiler: Option<&mut Compiler>, name: *const c_char) -> Status {
    set(compiler, |compiler| {
        // SAFETY: the header asks for a string or null.
        let name = unsafe { boundary::string(name) };
        compiler.entry = name.map(|name| text(name, "name").map(String::from)).transpose()?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_compiler_set_gradients(
    compiler: Option<&mut Compiler>,
    positions: *const usize,
    count: usize,
) -> Status {
    // SAFETY: the header asks for this many positions.
    set(compiler, |it| unsafe { boundary::items(positions, count, "positions") }.map(|all| it.gradients = all.to_vec()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_compile_file(
    compiler: Option<&Compiler>,
    path: *const c_char,
    function: Output<Option<Box<Function>>>,
) -> Status {
    boundary::create(function, "function", || {
        // SAFETY: the header asks for a string.
        let path = path_of(required(unsafe { boundary::string(path) }, "path")?)?;
        compiler.unwrap_or(&Compiler::default()).compile(Program::open(path).map_err(compiled::error)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_compile(
    compiler: Option<&Compiler>,
    name: *const c_char,
    bytes: *const c_void,
    count: usize,
    function: Output<Option<Box<Function>>>,
) -> Status {
    boundary::create(function, "function", || {
        // SAFETY: the header asks for a string, and for this many bytes.
        let (name, bytes) = unsafe { (boundary::string(name), boundary::items(bytes.cast::<u8>(), count, "bytes")) };
        let program = Program::from_bytes(required(name, "name")?.to_string_lossy(), bytes?.to_vec());
        compiler.unwrap_or(&Compiler::default()).compile(program.map_err(compiled::error)?)
    })
}
