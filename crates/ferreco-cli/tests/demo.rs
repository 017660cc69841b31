//! `ferreco demo`.

use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;

#[test]
fn runs_twice_and_replaces_only_its_own_files() {
    let folder = tempfile::tempdir().unwrap();
    let demo = || cargo_bin_cmd!("ferreco").current_dir(&folder).arg("demo").assert();
    let page = folder.path().join("ferreco-demo/tracks.html");
    demo().success();
    let report = String::from_utf8(demo().success().get_output().stdout.clone()).unwrap();
    let efficiency = report.split_once("efficiency ").unwrap().1.split_once('%').unwrap().0;
    assert!(efficiency.parse::<f64>().unwrap() > 90.0 && report.matches(" clusters").count() >= 2, "{report}");
    assert!(fs::read_to_string(&page).unwrap().starts_with("<!doctype html>"));

    fs::write(&page, "mine").unwrap();
    let refusal = String::from_utf8(demo().code(1).get_output().stderr.clone()).unwrap();
    assert!(refusal.contains("tracks.html: is not the demo's own file"), "{refusal}");
    assert_eq!(fs::read_to_string(&page).unwrap(), "mine");
}

#[test]
fn leaves_a_folder_with_a_strangers_result_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("pf.parquet"), "mine").unwrap();
    cargo_bin_cmd!("ferreco").args(["demo", "-o"]).arg(folder.path()).assert().code(1);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
