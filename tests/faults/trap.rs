//! Replaces the calls that change files, for this test binary, so that a chosen one can fail.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy)]
pub enum Fault {
    Error(c_int),
    Kill,
    /// Runs first, and the call then goes ahead.
    #[allow(dead_code, reason = "only the table histories use it")]
    Call(fn()),
}

struct State {
    root: String,
    /// The index of the call that meets the fault.
    fault: Option<(usize, Fault)>,
    can_exchange: bool,
    calls: Mutex<Vec<&'static str>>,
}

static TRAPS: Mutex<Vec<Arc<State>>> = Mutex::new(Vec::new());

/// Watches the calls on paths under one folder.
pub struct Trap(Arc<State>);

impl Trap {
    /// Unless `can_exchange`, the folder acts like a network file system that cannot swap names.
    pub fn set(root: &str, fault: Option<(usize, Fault)>, can_exchange: bool) -> Self {
        let root = root.trim_end_matches('/').to_owned();
        let state = Arc::new(State { root, fault, can_exchange, calls: Mutex::default() });
        TRAPS.lock().unwrap().push(Arc::clone(&state));
        Self(state)
    }

    pub fn release(self) -> Vec<&'static str> {
        TRAPS.lock().unwrap().retain(|state| !Arc::ptr_eq(state, &self.0));
        self.0.calls.lock().unwrap().clone()
    }
}

/// Sets `errno` and gives true, if this call is to fail.
fn fails(call: &'static str, path: &str) -> bool {
    let state = TRAPS.lock().unwrap().iter().find(|state| path.starts_with(&state.root)).cloned();
    let Some(state) = state else { return false };
    let code = if call == "exchange" && !state.can_exchange {
        libc::EINVAL
    } else {
        let mut calls = state.calls.lock().unwrap();
        calls.push(call);
        match state.fault.filter(|&(index, _)| index + 1 == calls.len()) {
            None => return false,
            Some((_, Fault::Error(code))) => code,
            Some((_, Fault::Call(action))) => {
                action();
                return false;
            }
            // SAFETY: the call takes no pointer.
            Some((_, Fault::Kill)) => unsafe { libc::raise(libc::SIGKILL) },
        }
    };
    // SAFETY: the pointer is to this thread's own `errno`.
    unsafe { *libc::__errno_location() = code };
    true
}

fn of_descriptor(descriptor: c_int) -> String {
    let path = std::fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap_or_default();
    path.display().to_string()
}

macro_rules! intercept {
    ($($call:literal: fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty, $path:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller keeps the contract of the C function, whose signature this is.
            unsafe {
                if fails($call, &$path) {
                    return -1;
                }
                let real = libc::dlsym(libc::RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast());
                std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($type),*) -> $result>(real)($($argument),*)
            }
        }
    )*};
}

type Text = *const c_char;

intercept! {
    "write": fn write(file: c_int, bytes: *const c_void, len: usize) -> isize, of_descriptor(file);
    "sync": fn fsync(file: c_int) -> c_int, of_descriptor(file);
    "mkdir": fn mkdir(path: Text, mode: libc::mode_t) -> c_int, CStr::from_ptr(path).to_string_lossy();
    "rename": fn rename(from: Text, to: Text) -> c_int, CStr::from_ptr(to).to_string_lossy();
    "exchange": fn renameat2(at: c_int, from: Text, to_at: c_int, to: Text, flags: c_uint) -> c_int,
        CStr::from_ptr(to).to_string_lossy();
}
