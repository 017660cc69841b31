use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use ferreco::Progress;
use pyo3::prelude::*;

use crate::errors::raise;

const LOOK_FOR_SIGNALS_EVERY: Duration = Duration::from_millis(50);

/// Does long work without the GIL. Only the main thread sees Ctrl-C, so it watches while another thread works.
pub fn interruptibly<T: Send>(py: Python, work: impl FnOnce(Progress) -> ferreco::Result<T> + Send) -> PyResult<T> {
    let stop = AtomicBool::new(false);
    let progress = |_, _| if stop.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    py.detach(|| {
        std::thread::scope(|scope| {
            let (working, finished) = mpsc::channel::<()>();
            let worker = scope.spawn(move || (work(&progress), drop(working)).0);
            while finished.recv_timeout(LOOK_FOR_SIGNALS_EVERY) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals()).inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(raise)
        })
    })
}
