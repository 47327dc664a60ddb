//! Each SDK, as its authors use it: in a folder outside the checkout, through `weir plugin`.

use serde_json::json;

use super::{UNTHROTTLED, functions};
use crate::support::http::Http;
use crate::support::{BUILD_TIME, Outcome, Project, numbers, sorted};

const ROWS: u64 = 200_000;

fn plugin(project: &Project, arguments: &[&str]) -> Outcome {
    let mut command = project.command(&[&["plugin"], arguments].concat());
    command
        .env("PATH", xtask::toolchains::path().unwrap())
        .env("CARGO_TARGET_DIR", xtask::target_dir().join("projects"));
    project.spawn(&mut command).wait_for(BUILD_TIME)
}

/// Starts a project, and has its own test pass. The plugin is then `NAME/NAME.wasm`.
fn from_template(project: &Project, language: &str, kind: &str) -> String {
    let name = format!("my-{kind}");
    plugin(project, &["new", &name, "--lang", language, "--kind", kind]).succeeds();
    let tested = plugin(project, &["test", &name]);
    assert!(tested.code == Some(0) && tested.stdout.starts_with("ok"), "{}{}", tested.stdout, tested.stderr);
    format!("{name}/{name}.wasm")
}

fn templates_run_200_000_rows(language: &str, kinds: &[&str]) {
    let project = Project::new();
    for &kind in kinds {
        let artifact = from_template(&project, language, kind);
        let run = |export: &str, query: &str| {
            project
                .run(
                    &(functions(&artifact, &[export]) + &numbers(ROWS, UNTHROTTLED) + query),
                    &["parallelism.default=2"],
                )
                .rows()
        };
        match kind {
            "scalar" => assert_eq!(
                run(
                    "initials",
                    "SELECT initials('row ' || CAST(n % 4 AS STRING)) AS i, COUNT(*) FROM numbers GROUP BY initials('row ' || CAST(n % 4 AS STRING))"
                ),
                Vec::from_iter((0..4).map(|digit| json!([format!("R{digit}"), ROWS / 4])))
            ),
            "table" => assert_eq!(
                run(
                    "words",
                    "SELECT place, SUM(CAST(word AS BIGINT)) FROM numbers, LATERAL TABLE(words('1 ' || CAST(n AS STRING))) GROUP BY place"
                ),
                [json!([1, ROWS]), json!([2, ROWS * (ROWS + 1) / 2])]
            ),
            // The inner sums are updated all the time, so it retracts too.
            "aggregate" => assert_eq!(
                run(
                    "weighted_mean",
                    "SELECT weighted_mean(m, c) FROM (SELECT weighted_mean(n % 8, 1) AS m, COUNT(*) AS c FROM numbers GROUP BY n % 1000)"
                ),
                [json!([3.5])]
            ),
            _ => {
                let server = Http::accepting();
                let script = format!(
                    "CREATE CONNECTOR c USING ARTIFACT '{artifact}'; {}CREATE TABLE t (line STRING) WITH ('connector' = 'c', 'url' = '{}');
                    INSERT INTO t SELECT CAST(n AS STRING) FROM numbers",
                    numbers(ROWS, UNTHROTTLED),
                    server.url("")
                );
                project.run(&script, &[]).succeeds();
                let mut received: Vec<u64> =
                    server.lines().iter().map(|line| line.parse().unwrap()).collect();
                received.sort();
                assert!(received.into_iter().eq(1..=ROWS));
            }
        }
    }
}

/// Builds a copy of `tests/guests/LANGUAGE` as `guest.wasm`.
fn build_guest(language: &str) -> Project {
    let (project, source) = (Project::new(), xtask::root().join("tests/guests").join(language));
    if language == "rust" {
        // It is a member of the checkout's workspace, and built with that.
        project.write("guest.wasm", std::fs::read(crate::support::guest("rust")).unwrap());
        return project;
    }
    for file in
        walkdir::WalkDir::new(&source).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let name = file.path().strip_prefix(&source).unwrap().to_str().unwrap().trim_end_matches(".template");
        project.write(&format!("guest/{name}"), std::fs::read(file.path()).unwrap());
    }
    plugin(&project, &["build", "guest", "--output", "guest.wasm"]).succeeds();
    project
}

fn call(project: &Project, export: &str, options: &str, query: &str) -> Outcome {
    project.run(&format!("CREATE FUNCTION f AS '{export}' LANGUAGE WASM USING ARTIFACT 'guest.wasm' WITH ({options}); {query}"), &[])
}

const EVERY_TYPE: &str = "CREATE TABLE t (v ROW<b BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INT, i64 BIGINT, f32 FLOAT, f64 DOUBLE,
    d DECIMAL(38, 10), s STRING, bin BYTES, dt DATE, tm TIME(3), ts TIMESTAMP(6), ltz TIMESTAMP_LTZ(3), fine TIMESTAMP(9),
    a ARRAY<ARRAY<STRING>>, m MAP<STRING, ROW<x INT>>, ms MULTISET<STRING>>)
    WITH ('connector' = 'filesystem', 'path' = 'in.json', 'format' = 'json');";

fn every_type_crosses(project: &Project) {
    let full = r#"{"v": {"b": true, "i8": -128, "i16": 32767, "i32": -5, "i64": -9223372036854775808, "f32": 1.5, "f64": -2.5e300,
        "d": -1234567890123456789012345678.0123456789, "s": "é\u0000😀", "bin": "AP8=", "dt": "1969-12-31", "tm": "23:59:59",
        "ts": "9999-12-31 23:59:59.999999", "ltz": "1960-01-01 00:00:00.001Z", "fine": "2024-02-29 01:02:03.123456789",
        "a": [["x", null], null, []], "m": {"k": {"x": 1}, "l": null}, "ms": {"p": 2}}}"#;
    project.write("in.json", format!("{}\n{{}}\n{{\"v\": {{}}}}\n", full.replace('\n', "")).repeat(5));
    let select = |value| call(project, "same", "", &format!("{EVERY_TYPE} SELECT {value} FROM t")).rows();
    assert_eq!(select("f(v)"), select("v"));
    let intervals = "SELECT DATE '2024-01-31' + f(INTERVAL '13' MONTH), TIMESTAMP '2024-01-01 00:00:00' - f(INTERVAL '1' SECOND)";
    assert_eq!(
        call(project, "same", "", intervals).rows(),
        call(project, "same", "", &intervals.replace("f(", "(")).rows()
    );
}

fn functions_have_all_their_abilities(language: &str) -> Project {
    let project = build_guest(language);
    every_type_crosses(&project);
    let row = |export, options, query: &str| call(&project, export, options, query).rows().remove(0);
    assert_eq!(
        row("add", "", "SELECT f(1, -3), f('a', 'b'), f(1, CAST(NULL AS INT))"),
        json!([-2, "ab", null])
    );
    assert_eq!(row("first_of", "", "SELECT f(ARRAY[7, 8]), f(ARRAY[ARRAY['x']])"), json!([7, ["x"]]));
    assert_eq!(
        row("array_intersect", "", "SELECT f(ARRAY['a', 'b', 'c', 'b'], ARRAY['c', 'b'])"),
        json!([["b", "c"]])
    );
    assert_eq!(row("or_default", "", "SELECT f(CAST(NULL AS STRING)), f('a')"), json!(["none", "a"]));
    assert_eq!(row("scaled", "'factor' = '3'", "SELECT f(5)"), json!([15]));
    assert_eq!(row("greeting", "", "SELECT f()"), json!(["hello"]));
    call(&project, "scaled", "'factor' = 'x'", "SELECT f(5)").fails_with(&["function `f`", "factor"]);
    call(&project, "scaled", "'facter' = '3'", "SELECT f(5)").fails_with(&["did you mean `factor`"]);
    call(&project, "chatty", "", "SELECT f(42)").succeeds().says(&["[guest]", "saw 42"]);

    let rolls = numbers(3, UNTHROTTLED) + "SELECT f() FROM numbers";
    let mut rolled =
        sorted([(); 2].iter().flat_map(|()| call(&project, "roll", "", &rolls).rows()).collect());
    rolled.dedup();
    assert_eq!(rolled.len(), 6);

    let lucky = numbers(100, UNTHROTTLED) + "SELECT SUM(f(n)) FROM numbers";
    let unlucky = call(&project, "check_luck", "", &lucky);
    unlucky.fails_with(&["function `f`", "13 is unlucky", "the row is (13)"]);
    assert!(
        unlucky.stderr.to_lowercase().replace('_', "").contains("giveup"),
        "no backtrace in:\n{}",
        unlucky.stderr
    );
    assert_eq!(row("check_luck", "'on-error' = 'null'", &lucky), json!([5050 - 13]));
    project
}

fn sleeping_is_stopped(project: &Project) {
    call(project, "nap", "", "SELECT f(3600)").fails_with(&["function `f`", "past its time limit of 1s"]);
}

const KINDS: [&str; 4] = ["scalar", "table", "aggregate", "sink"];

#[test]
fn rust() {
    templates_run_200_000_rows("rust", &KINDS);
    functions_have_all_their_abilities("rust");
    ["source", "lookup", "format"].iter().for_each(|kind| _ = from_template(&Project::new(), "rust", kind));
}

#[test]
fn python() {
    templates_run_200_000_rows("python", &KINDS);
}

#[test]
fn python_guest() {
    let project = functions_have_all_their_abilities("python");
    sleeping_is_stopped(&project);
    // Each row takes 5 ms, so the batch takes several times the limit.
    let slow = call(&project, "slow", "", &(numbers(600, UNTHROTTLED) + "SELECT SUM(f(n)) FROM numbers"));
    assert_eq!(slow.rows(), [json!([600 * 601 / 2])]);
}

#[test]
fn javascript() {
    templates_run_200_000_rows("javascript", &KINDS);
    functions_have_all_their_abilities("javascript");
}

#[test]
fn typescript() {
    templates_run_200_000_rows("typescript", &KINDS);
}

#[test]
fn go() {
    templates_run_200_000_rows("go", &KINDS);
    sleeping_is_stopped(&functions_have_all_their_abilities("go"));
}

#[test]
fn c() {
    templates_run_200_000_rows("c", &KINDS);
    sleeping_is_stopped(&functions_have_all_their_abilities("c"));
}

#[test]
fn a_missing_toolchain_is_named_with_the_command_that_installs_it() {
    for (language, command) in [
        ("rust", "sh.rustup.rs"),
        ("python", "conda install python"),
        ("js", "nodejs"),
        ("go", "conda install go"),
        ("c", "apt-get install"),
    ] {
        let project = Project::new();
        project.weir(&["plugin", "new", "p", "--lang", language]).succeeds();
        let mut build = project.command(&["plugin", "build", "p"]);
        project
            .spawn(build.env("PATH", "").env_remove("WASI_SDK_PATH"))
            .wait()
            .fails_with(&["install it with", command]);
    }
}

#[test]
fn new_refuses_a_used_folder_a_bad_name_and_a_kind_that_the_language_lacks() {
    let project = Project::new();
    project.write("used/notes.txt", "").weir(&["plugin", "new", "used"]).fails_with(&["used is not empty"]);
    project.weir(&["plugin", "new", "My Plugin"]).fails_with(&["cannot name a plugin"]);
    project
        .weir(&["plugin", "new", "p", "--lang", "go", "--kind", "source"])
        .fails_with(&["Rust has every kind"]);
}
