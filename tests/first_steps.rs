//! What a new user meets first.

use std::process::Command;

use serde_json::Value;

use crate::support::server::Server;
use crate::support::{BUILD_TIME, Project, snippets};

#[test]
fn cargo_run_has_one_binary_to_start() {
    let listed = Command::new("cargo")
        .current_dir(xtask::root())
        .args(["metadata", "--no-deps", "--format-version=1"])
        .output();
    let workspace: Value = serde_json::from_slice(&listed.unwrap().stdout).unwrap();
    let defaults = workspace["workspace_default_members"].as_array().unwrap();
    let packages =
        workspace["packages"].as_array().unwrap().iter().filter(|package| defaults.contains(&package["id"]));
    let targets = packages.flat_map(|package| package["targets"].as_array().unwrap());
    assert_eq!(
        Vec::from_iter(targets.filter(|target| target["kind"][0] == "bin").map(|target| &target["name"])),
        ["weir"]
    );
}

#[test]
fn the_tutorial_runs_as_it_is_written() {
    let (project, server, blocks) = (Project::new(), Server::start(&[]), snippets("tutorial.md"));
    let shell = |folder: &str, commands: &str| {
        let mut shell = project.shell(folder, &commands.replace("http://127.0.0.1:8083", &server.url));
        project.spawn(shell.env("WEIR_SERVER", &server.url)).wait_for(BUILD_TIME).succeeds().stdout.clone()
    };
    let [first, new, function, build, job, deploy, swap] =
        Vec::from_iter(blocks.iter().map(|(_, code)| code.as_str()))[..]
    else {
        panic!("the tutorial has other steps");
    };
    shell("", first);
    shell("shop", new);
    project.write("shop/prices/src/lib.rs", function).write("live.sql", job);
    shell("shop", build);
    let before = shell("shop", deploy);
    project.write("shop/prices/src/lib.rs", function.replace("119", "125"));
    let after = shell("shop", swap);
    assert!(before.contains("119") && after.contains("125"), "{before}{after}");
    assert_eq!(server.job("live")["restarts"], 0);
    assert_eq!(shell("shop", "weir plugin rollback prices"), "registry:prices@1\n");
}

#[test]
fn the_starter_project_runs_and_passes_its_test_and_overwrites_nothing() {
    let project = Project::new();
    project.weir(&["init"]).succeeds();
    project.weir(&["test", "."]).succeeds();
    let printed = project.weir(&["run", "job.sql"]).succeeds().stdout.clone();
    assert!(printed.contains("north, 2, 4250") && printed.lines().count() == 3, "{printed}");
    project.write("job.sql", "-- mine").weir(&["init"]).fails_with(&["job.sql is there already"]);
    assert_eq!(std::fs::read_to_string(project.path("job.sql")).unwrap(), "-- mine");
}

#[test]
fn completions_and_man_pages_have_the_commands() {
    let project = Project::new();
    assert!(project.weir(&["completions", "fish"]).succeeds().stdout.contains("-l health-listen"));
    project.weir(&["man-pages", "."]).succeeds();
    assert!(std::fs::read_to_string(project.path("weir-job-stop.1")).unwrap().contains("savepoint"));
}
