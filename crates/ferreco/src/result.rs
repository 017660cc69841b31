//! What the columns of a result are about, for the tools that read any result.

use crate::{Invalid, Kind, Result, Table};

/// The intermediate objects, whose columns start with these names and an underscore.
const PARTS: [&str; 8] = ["grown", "md", "ls", "t3", "t5", "pls", "pt3", "pt5"];

/// What a column has an entry for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Each cluster or track, if it is a list of that length; else the event.
    Objects,
    /// The event, such as counts by layer.
    Event,
    /// Each intermediate object, whose cells or hits it lists.
    Parts,
    /// Anything whose values depend on the order in which a program lists things.
    Links,
}

impl Role {
    pub fn of(column: &str) -> Self {
        match column.split_once('_') {
            Some((part, "cells" | "hits")) if PARTS.contains(&part) => Self::Parts,
            Some((part, "barrel" | "endcap" | "full_modules")) if PARTS.contains(&part) => Self::Event,
            Some((part, _)) if PARTS.contains(&part) => Self::Links,
            _ if column == "first_cell" || column.starts_with("leading") => Self::Links,
            _ => Self::Objects,
        }
    }
}

impl Kind {
    /// The algorithm that a result comes from, going by its columns.
    pub fn of_result(result: &Table) -> Result<Self> {
        let is_kind = |kind: &Self| result.has(kind.members()) && (*kind != Self::Topo || !result.has("fractions"));
        let problem = "not found, nor `hits`, so this is not a table of clusters or tracks";
        Self::ALL.into_iter().find(is_kind).ok_or_else(|| result.blame(Invalid::column("cells", problem)))
    }

    /// What it finds, in the singular.
    pub(crate) fn object(self) -> &'static str {
        if self == Self::Tracks { "track" } else { "cluster" }
    }

    /// The column with what each of those is made of.
    pub(crate) fn members(self) -> &'static str {
        if self == Self::Tracks { "hits" } else { "cells" }
    }

    /// The column with each member's share.
    pub(crate) fn shares(self) -> Option<&'static str> {
        [Some("weights"), Some("fractions"), None][self as usize]
    }

    /// The column that says how large an object is.
    pub(crate) fn size(self) -> &'static str {
        ["e", "energy", "pt"][self as usize]
    }
}
