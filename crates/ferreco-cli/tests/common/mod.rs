//! Runs the command as a user would.

#![allow(dead_code, reason = "each test file uses a part")]

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};

/// How a call ended.
pub struct Outcome(pub Output);

/// The command, to be run in `folder`.
pub fn command(folder: impl AsRef<Path>, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferreco"));
    command.current_dir(folder).args(arguments);
    command
}

/// Runs the command in `folder`.
pub fn ferreco(folder: impl AsRef<Path>, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Outcome {
    Outcome(command(folder, arguments).output().unwrap())
}

impl Outcome {
    /// Demands this exit status, and gives the standard output.
    #[track_caller]
    pub fn stdout(&self, status: i32) -> String {
        self.stderr(status);
        String::from_utf8(self.0.stdout.clone()).unwrap()
    }

    /// Demands this exit status, and gives the standard error.
    #[track_caller]
    pub fn stderr(&self, status: i32) -> String {
        let text = String::from_utf8(self.0.stderr.clone()).unwrap();
        assert_eq!(self.0.status.code(), Some(status), "{text}");
        text
    }
}
