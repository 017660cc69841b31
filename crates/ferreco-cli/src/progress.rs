//! The progress bar, and stopping cleanly on a signal.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use ferreco::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

/// Set by Ctrl-C or a polite kill, so that the run can remove its partial output. A second signal ends it at once.
static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let stop = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, stop.clone())
            .and_then(|_| signal_hook::flag::register(signal, stop.clone()))
            .expect("these two signals can be caught");
    }
    stop
});

/// Shows a bar on a terminal while `work` runs.
pub fn with_progress<T>(work: impl FnOnce(Progress) -> T) -> T {
    let stop = &**STOP;
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} events, {eta} left");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let result = work(&|done, total| {
        bar.set_length(total);
        bar.set_position(done);
        if stop.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    bar.finish_and_clear();
    result
}
