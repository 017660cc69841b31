//! A prepared cell table that several algorithms share, as in a scan of a parameter.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::links::Linked;
use crate::{Result, Table};

/// Holds a cell table once it has been read, joined and given its neighbours. Its clones hold the same one.
///
/// Give it to [`Settings::keeping`](crate::Settings::keeping), and only for algorithms of one kind on one geometry with
/// the same `cells` and `columns`. By default nothing is kept.
#[derive(Clone, Default)]
pub struct KeptCells {
    linked: Option<Arc<OnceLock<Arc<Linked>>>>,
    is_for_reuse: bool,
}

impl KeptCells {
    /// An empty place. An algorithm fills it if it has to prepare the table anyway.
    pub fn new() -> Self {
        Self { linked: Some(Arc::default()), is_for_reuse: false }
    }

    /// The same place, which an algorithm fills even if it could have read just a few columns of the table.
    #[must_use]
    pub fn for_reuse(&self) -> Self {
        Self { is_for_reuse: true, ..self.clone() }
    }

    pub(super) fn is_for_reuse(&self) -> bool {
        self.is_for_reuse
    }

    pub(super) fn table(&self) -> Option<Table> {
        Some(self.linked.as_ref()?.get()?.table.clone())
    }

    pub(super) fn get_or(&self, prepare: impl FnOnce() -> Result<Linked>) -> Result<Arc<Linked>> {
        let Some(place) = &self.linked else { return prepare().map(Arc::new) };
        if let Some(kept) = place.get() {
            return Ok(kept.clone());
        }
        let linked = Arc::new(prepare()?);
        Ok(place.get_or_init(|| linked).clone())
    }
}

impl fmt::Debug for KeptCells {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("KeptCells")
    }
}

/// What is kept changes no result, so it tells no configurations apart.
impl PartialEq for KeptCells {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
