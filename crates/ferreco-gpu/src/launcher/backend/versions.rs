//! Whether a card, its driver and a compiler can work together.

use std::fmt;

use crate::{Error, Result};

/// A version of CUDA, or a card's compute capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version(pub i32, pub i32);

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}

/// The kernels' atomic instructions and constant parameters came with Volta.
const OLDEST_CARD: Version = Version(7, 0);
/// CUDA 13 dropped the cards before Turing.
const OLDEST_CARD_OF_13: Version = Version(7, 5);
/// The kernels have not been tried with an older one.
const OLDEST_CUDA: Version = Version(12, 0);
/// The environment variable that names the compiler's library, in place of a search for it.
pub(super) const COMPILER_VARIABLE: &str = "FERRECO_NVRTC";
const INSTALL_12: &str = "`pip install nvidia-cuda-nvrtc-cu12` brings NVRTC 12";
const INSTALL_13: &str = "ferreco's extra `[cuda]` brings NVRTC 13";

/// A card and its driver.
#[derive(Clone, Copy)]
pub(super) struct Hardware {
    pub card: Version,
    /// The newest CUDA that the driver knows.
    pub driver: Version,
}

impl Hardware {
    pub fn check(self) -> Result<()> {
        let Self { card, driver } = self;
        if card < OLDEST_CARD {
            return refuse(format_args!("this GPU has compute capability {card}, and {OLDEST_CARD} or more is needed"));
        }
        if driver < OLDEST_CUDA {
            let needed = format_args!("one for CUDA {OLDEST_CUDA} (release 525) or later is needed");
            return refuse(format_args!("NVIDIA's driver is for CUDA {driver}, and {needed}"));
        }
        Ok(())
    }

    /// Whether NVRTC 13 is the one to use. Otherwise it is 12.
    pub fn suits_13(self) -> bool {
        self.driver.0 >= 13 && self.card >= OLDEST_CARD_OF_13
    }

    /// How to get a compiler that suits.
    pub fn advice(self) -> String {
        let install = if self.suits_13() { INSTALL_13 } else { INSTALL_12 };
        format!(
            "{install}, which Python finds by itself; for another, set {COMPILER_VARIABLE} to the path of its libnvrtc"
        )
    }

    /// Checks a `compiler` that makes code for these `cards`.
    pub fn check_compiler(self, compiler: Version, cards: &[Version]) -> Result<()> {
        let Self { card, driver } = self;
        let problem = if compiler < OLDEST_CUDA {
            format!("is too old: {OLDEST_CUDA} or later is needed")
        } else if cards.iter().all(|&known| known > card) {
            format!("no longer compiles for this GPU, of compute capability {card}, so an older one is needed")
        } else if !cards.contains(&card) {
            let advice = format_args!("set {COMPILER_VARIABLE} to the path of its libnvrtc");
            let problem =
                format_args!("does not know this GPU, of compute capability {card}, so a newer one is needed");
            return refuse(format_args!("NVRTC {compiler} {problem}: {advice}"));
        } else if compiler.0 > driver.0 {
            // A driver loads the code of any compiler of its own major version.
            let needed = format_args!("a driver for CUDA {} or an older NVRTC is needed", compiler.0);
            format!("makes code that NVIDIA's driver for CUDA {driver} cannot load, so {needed}")
        } else {
            return Ok(());
        };
        refuse(format_args!("NVRTC {compiler} {problem}: {}", self.advice()))
    }
}

fn refuse(problem: fmt::Arguments) -> Result<()> {
    Err(Error::Unavailable(problem.to_string()))
}
