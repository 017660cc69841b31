//! The algorithm on small made-up calorimeters.

#[path = "../common/brute_force.rs"]
mod brute_force;
mod extremes;
mod on_paper;
#[path = "../common/plain_linking.rs"]
mod plain_linking;
mod properties;
mod refusals;
mod showers;
#[path = "../common/wall.rs"]
mod wall;

#[test]
fn clusters_are_those_of_the_plain_statement() {
    brute_force::check_sharing(wall::Wall::cluster);
}

#[test]
fn merged_clusters_are_those_of_the_plain_statement() {
    brute_force::check_merging(wall::Wall::cluster);
}

#[test]
fn showers_are_those_of_the_plain_statement() {
    plain_linking::check(wall::Wall::cluster);
}
