//! Jobs with a sink in a loop.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_char;

use flume_runtime::pipeline;

use crate::folder::Folder;

thread_local! {
    static PATHS_RESOLVED: Cell<u64> = const { Cell::new(0) };
}

/// Stands in for the C library's, to count the calls of each thread.
#[unsafe(no_mangle)]
unsafe extern "C" fn realpath(path: *const c_char, resolved: *mut c_char) -> *mut c_char {
    type RealPath = unsafe extern "C" fn(*const c_char, *mut c_char) -> *mut c_char;
    PATHS_RESOLVED.set(PATHS_RESOLVED.get() + 1);
    // SAFETY: the caller keeps the contract of the C function, whose signature this is.
    unsafe {
        let real = libc::dlsym(libc::RTLD_NEXT, c"realpath".as_ptr());
        std::mem::transmute::<*mut libc::c_void, RealPath>(real)(path, resolved)
    }
}

pipeline! {
    fn copy_each(root: &str, count: u32) {
        for n in 0..count {
            read_lines(format!("{root}in/{n}.txt")).write_lines(format!("{root}out/{n}.txt"));
        }
    }
}

/// The second run finds its outputs there, and so must compare them with its inputs.
fn paths_resolved(count: u32) -> u64 {
    let folder = Folder::new();
    (0..count).for_each(|n| _ = folder.write(&format!("in/{n}.txt"), &format!("{n}\n")));
    let before = PATHS_RESOLVED.get();
    (0..2).for_each(|_| copy_each(&folder.path(""), count).run().unwrap());
    assert!((0..count).all(|n| folder.read(&format!("out/{n}.txt")) == format!("{n}\n")));
    assert_eq!(folder.names().len(), 2 * count as usize);
    PATHS_RESOLVED.get() - before
}

#[test]
fn ten_times_the_sinks_take_ten_times_the_work() {
    let (few, many) = (paths_resolved(50), paths_resolved(500));
    assert!(few >= 100 && many <= 11 * few, "{few} and {many}");
}
