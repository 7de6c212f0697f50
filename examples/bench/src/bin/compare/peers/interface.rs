//! `peer.h` in Rust.

use std::ffi::{c_char, c_int, c_void};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Task {
    pub operation: *const c_char,
    pub element: *const c_char,
    pub form: *const c_char,
    pub rank: c_int,
    pub ranks: c_int,
    pub count: c_int,
    pub stream: c_int,
    pub indices: *const c_int,
    pub input: *mut c_void,
    pub output: *mut c_void,
    pub output_bytes: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Peer {
    pub start: extern "C" fn(&mut c_int, &mut c_int),
    pub stop: extern "C" fn(),
    pub open: unsafe extern "C" fn(*mut Task) -> *mut c_void,
    pub repeat: unsafe extern "C" fn(*mut c_void, usize),
    pub barrier: unsafe extern "C" fn(*mut c_void),
    pub close: unsafe extern "C" fn(*mut c_void),
}
