//! `ferreco demo`.

mod common;

use std::fs;

use common::ferreco;

#[test]
fn runs_twice_and_replaces_only_its_own_files() {
    let folder = tempfile::tempdir().unwrap();
    let demo = || ferreco(&folder, ["demo"]);
    let page = folder.path().join("ferreco-demo/tracks.html");
    demo().stdout(0);
    let report = demo().stdout(0);
    let efficiency = report.split_once("efficiency ").unwrap().1.split_once('%').unwrap().0;
    assert!(efficiency.parse::<f64>().unwrap() > 90.0 && report.matches(" clusters").count() >= 2, "{report}");
    let html = fs::read_to_string(&page).unwrap();
    assert!(html.starts_with("<!doctype html>") && html.contains(r#""kind":"T5""#) && !html.contains(r#""kind":"p"#));

    fs::write(&page, "mine").unwrap();
    let refusal = demo().stderr(1);
    assert!(refusal.contains("tracks.html: is not the demo's own file"), "{refusal}");
    assert_eq!(fs::read_to_string(&page).unwrap(), "mine");
}

#[test]
fn leaves_a_folder_with_a_strangers_result_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("pf.parquet"), "mine").unwrap();
    ferreco(&folder, ["demo", "-o", "."]).stderr(1);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
