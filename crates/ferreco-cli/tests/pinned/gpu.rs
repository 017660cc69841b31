//! Each case gives the CPU's bits on the device that `FERRECO_TEST_DEVICE` names, which is Vulkan's by default.

use std::path::Path;

use crate::common::command;
use crate::{cases, differing, digests, folder_of};

fn device() -> String {
    std::env::var("FERRECO_TEST_DEVICE").unwrap_or_else(|_| "vulkan".to_owned())
}

/// The digests of a call's result, or its refusal. Kernels are not kept in the user's cache.
pub fn outcome(folder: &Path, call: &str, device: &str, variables: &[(&str, &str)]) -> Result<String, String> {
    let scratch = tempfile::tempdir().unwrap();
    let result = scratch.path().join("result.arrow");
    let mut run = command(folder, call.split_whitespace());
    run.args(["--device", device, "-o"]).arg(&result);
    run.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).envs(variables.iter().copied());
    let ended = run.output().unwrap();
    if ended.status.success() { Ok(digests(&result)) } else { Err(String::from_utf8(ended.stderr).unwrap()) }
}

/// Quintuplets in jets of 2 TeV take minutes on the stand-in, where the tests that are called extreme are skipped.
const EXTREME: [&str; 2] = ["busy-cms", "busy-fit-objects"];

fn check(group: &str, extreme: bool) {
    let mut faults = Vec::new();
    for (name, call, _) in cases(group).into_iter().filter(|(name, ..)| EXTREME.contains(&name.as_str()) == extreme) {
        let want = outcome(&folder_of(group), &call, "cpu", &[]).unwrap();
        match outcome(&folder_of(group), &call, &device(), &[]) {
            Ok(got) if got == want => {}
            Ok(got) => faults.push(format!("{group}.{name} differs in {:?}", differing(&want, &got))),
            Err(error) => faults.push(format!("{group}.{name} fails: {error}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

macro_rules! groups {
    ($($name:ident: $folder:literal),*) => {$(
        #[test]
        fn $name() {
            check($folder, false);
        }
    )*};
}

groups!(topo: "topo", pf: "pf", showers: "showers", granular: "granular");
groups!(tracks: "tracks", built_in: "built-in", hits: "hits", geant4: "geant4");

#[test]
fn extreme_tracks() {
    check("tracks", true);
}

#[test]
fn a_batch_across_files_has_the_results_and_the_refusals_of_the_cpu() {
    let scratch = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(scratch.path().join(name), text).unwrap();
    write("cells.csv", "x,y,z,sampling,noise\n1000,0,0,0,1\n1000,10,0,0,1\n1000,0,10,0,1\n1000,10,10,0,1\n");
    write("one.csv", "event,cell,energy\n0,0,50.5\n0,1,3.5\n");
    write("two.csv", "event,cell,energy\n0,3,20.5\n1,2,70.5\n1,1,9.5\n");
    write("timed.csv", "event,cell,energy,time\n0,3,30.5,1.5\n");
    write("bad.csv", "event,cell,energy\n0,3,20.5\n1,4,70.5\n");
    let cases = [
        ("one.csv two.csv one.csv", None),
        ("one.csv two.csv one.csv --events 2..4", None),
        ("one.csv timed.csv two.csv", None),
        ("two.csv bad.csv one.csv --skip-bad-events", None),
        ("two.csv bad.csv one.csv", Some("bad.csv")),
    ];
    for (inputs, blamed) in cases {
        let call = format!("pf {inputs} -g cells.csv --preset generic --energy-unit GeV --threads 1");
        let want = outcome(scratch.path(), &call, "cpu", &[]);
        assert_eq!(want.is_err(), blamed.is_some(), "{want:?}");
        assert!(blamed.is_none_or(|file| want.as_ref().unwrap_err().contains(file)));
        for variables in [&[][..], &[("FERRECO_GPU_BATCH", "2")]] {
            assert_eq!(outcome(scratch.path(), &call, &device(), variables), want, "{inputs}");
        }
    }
}
