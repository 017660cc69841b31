//! The page around an event's data.

use serde::Serialize;

/// The scripts in a folder of `page`, joined. They share one scope, and each may use those before it as it loads.
macro_rules! scripts {
    ($folder:literal: $($name:literal)*) => {
        concat!($(include_str!(concat!("page/", $folder, "/", $name, ".js")), "\n"),*)
    };
}

const COMMON: &str = scripts!("common": "event" "text" "controls" "axes" "camera" "view" "pointer" "keyboard" "list" "details" "address" "page");
pub(super) const CALORIMETER: &str =
    scripts!("calorimeter": "cells" "colours" "boxes" "tables" "scenes" "side" "profile" "legend" "main");
pub(super) const TRACKER: &str = scripts!("tracker": "tracks" "paths" "tables" "vertices" "scenes" "main");

/// The page in which these `scripts` know the `contents` as `EVENT`.
pub(super) fn html(contents: &impl Serialize, scripts: &str) -> String {
    // Without a `<`, no text in the data can end its element.
    let data = serde_json::to_string(contents).expect("it is all numbers and text").replace('<', r"\u003c");
    let scripts = [COMMON, scripts].concat();
    format!(include_str!("page/page.html"), style = include_str!("page/page.css"), data = data, scripts = scripts)
}
