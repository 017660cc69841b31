//! Errors as codes and messages. No panic crosses into C.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use ferreco::{Error, Result};

/// How a call ended. After anything but `FERRECO_OK`, `ferreco_last_error` says why.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ferreco_status {
    /// It worked.
    FERRECO_OK = 0,
    /// A column of the event or of the geometry is missing or holds a bad value.
    FERRECO_BAD_INPUT = 1,
    /// An argument or a parameter is wrong.
    FERRECO_BAD_CALL = 2,
    /// A file could not be read.
    FERRECO_BAD_FILE = 3,
    /// The GPU is missing or failed.
    FERRECO_BAD_DEVICE = 4,
    /// ferreco itself is at fault.
    FERRECO_INTERNAL_ERROR = 5,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The message of this thread's latest failure, which lasts until its next one.
#[unsafe(no_mangle)]
pub extern "C" fn ferreco_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}

pub(crate) fn guarded(call: impl FnOnce() -> Result<()>) -> ferreco_status {
    use ferreco_status::*;
    let (status, message) = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return FERRECO_OK,
        Ok(Err(error @ (Error::Input { .. } | Error::Refused(_)))) => (FERRECO_BAD_INPUT, error.to_string()),
        Ok(Err(error @ (Error::Usage(_) | Error::Interrupted))) => (FERRECO_BAD_CALL, error.to_string()),
        Ok(Err(error @ Error::File { .. })) => (FERRECO_BAD_FILE, error.to_string()),
        Ok(Err(error @ Error::Device(_))) => (FERRECO_BAD_DEVICE, error.to_string()),
        Err(_) => (FERRECO_INTERNAL_ERROR, "ferreco failed; the standard error stream says where".to_owned()),
    };
    LAST_ERROR.set(CString::new(message.replace('\0', " ")).expect("zero bytes were replaced"));
    status
}

pub(crate) fn reference<T>(name: &str, pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| Error::usage(format_args!("`{name}` is null")))
}

/// # Safety
///
/// `pointer` must be null, or a C string that outlives `'a`.
pub(crate) unsafe fn text<'a>(pointer: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: as the caller vouches.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str().map_err(Error::usage)).transpose()
}
