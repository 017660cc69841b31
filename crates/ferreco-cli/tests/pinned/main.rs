//! Whole events, against upstream's results and against our own pinned bits, at each vector width and on the GPU
//! kernels. `README.md` beside this file says where the data come from, and how to pin a deliberate change.

#[path = "../common/mod.rs"]
mod common;
#[cfg(any(feature = "cuda", feature = "vulkan"))]
mod gpu;
#[cfg(feature = "cuda")]
mod stand_in;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use arrow_array::{Array, ArrayRef};
use common::{Outcome, command, ferreco};
use ferreco::simd;
use ferreco_io::files::{Columns, read_table};
use ferreco_io::table::{flatten, words};

/// With this variable set, the tests write the digests instead of checking them.
const PIN_VARIABLE: &str = "FERRECO_PIN";

fn here() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pinned")
}

/// FNV-1a, which unlike the standard library's hasher never changes.
fn mix(digest: u32, bytes: &[u8]) -> u32 {
    bytes.iter().fold(digest, |digest, &byte| (digest ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Mixes in the shape of a column and every bit of its values.
fn mix_column(digest: u32, column: &ArrayRef) -> u32 {
    if let Ok((offsets, items)) = flatten("", column) {
        return mix_column(offsets.iter().fold(digest, |digest, offset| mix(digest, &offset.to_le_bytes())), &items);
    }
    if let Ok(words) = words("", column) {
        return words.iter().fold(digest, |digest, word| mix(digest, word.unwrap().as_bytes()));
    }
    let data = column.to_data();
    let bytes = match column.data_type().primitive_width() {
        Some(width) => data.buffers()[0][data.offset() * width..][..data.len() * width].to_vec(),
        None => arrow_array::BooleanArray::from(data).values().iter().map(u8::from).collect(),
    };
    mix(digest, &bytes)
}

/// Such as `seed:1b2c3d4e cells:...`, in the order of the columns.
fn digests(result: &Path) -> String {
    let batch = read_table(result, Columns::All, &Default::default()).unwrap().batch;
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    let digests = columns.map(|(field, column)| format!("{}:{:08x}", field.name(), mix_column(0x811c_9dc5, column)));
    Vec::from_iter(digests).join(" ")
}

/// The columns that differ between two lines of digests.
fn differing<'a>(pinned: &'a str, found: &'a str) -> BTreeSet<&'a str> {
    let [pinned, found] = [pinned, found].map(|line| BTreeSet::from_iter(line.split(' ')));
    pinned.symmetric_difference(&found).map(|digest| digest.split(':').next().unwrap()).collect()
}

fn folder_of(group: &str) -> PathBuf {
    here().join("data").join(group)
}

/// The cases of a folder: the name of each, its whole call, and how it compares with upstream's result.
fn cases(group: &str) -> Vec<(String, String, Option<String>)> {
    let all: toml::Table = include_str!("cases.toml").parse().unwrap();
    let text = |value: &toml::Value| value.as_str().unwrap().to_owned();
    let cases = all[group]["cases"].as_table().unwrap().iter().map(|(name, case)| {
        (name.clone(), [&all[group]["call"], &case["options"]].map(text).join(" "), case.get("upstream").map(text))
    });
    cases.collect()
}

/// Runs the cases of a folder at each vector width.
fn check(group: &str) {
    let folder = folder_of(group);
    let scratch = tempfile::tempdir().unwrap();
    let result = scratch.path().join("result.arrow");
    let pins_path = folder.join("digests.toml");
    let is_pinning = std::env::var_os(PIN_VARIABLE).is_some();
    let mut pins: BTreeMap<String, String> = if is_pinning {
        BTreeMap::new()
    } else {
        toml::from_str(&std::fs::read_to_string(&pins_path).unwrap()).unwrap()
    };

    let mut faults = Vec::new();
    for (name, call, upstream) in cases(group) {
        for level in simd::levels().iter().map(|level| level.0) {
            let mut run = command(&folder, call.split_whitespace());
            run.args(["--force", "-o"]).arg(&result).env(simd::LEVEL_VARIABLE, level);
            Outcome(run.output().unwrap()).stdout(0);
            let found = digests(&result);
            let pinned =
                pins.entry(name.clone()).or_insert_with(|| if is_pinning { found.clone() } else { String::new() });
            if *pinned != found {
                faults.push(format!("{group}.{name} with {level} changed {:?}", differing(pinned, &found)));
            }
        }
        if let Some(upstream) = upstream {
            let arguments = upstream.split_whitespace().chain(["--shared", result.to_str().unwrap()]);
            let Outcome(compared) = ferreco(&folder, ["compare"].into_iter().chain(arguments));
            if !compared.status.success() {
                let report = String::from_utf8([compared.stdout, compared.stderr].concat()).unwrap();
                faults.push(format!("{group}.{name} is not upstream's result:\n{report}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    if is_pinning {
        std::fs::write(pins_path, toml::to_string(&pins).unwrap()).unwrap();
    }
}

macro_rules! groups {
    ($($name:ident: $folder:literal),*) => {$(
        mod $name {
            #[test]
            fn at_each_vector_width() {
                super::check($folder);
            }
        }
    )*};
}

groups!(topo: "topo", pf: "pf", showers: "showers", tracks: "tracks", built_in: "built-in");
