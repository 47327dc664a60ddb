//! What the corpus leaves out: time, arrival order, stopping, and inputs of many rounds.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Project, numbers, sorted};

const EVENTS: &str = "CREATE TABLE events (ms BIGINT, k INT, v INT, t AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR t AS t - INTERVAL '2' SECOND)
                      WITH ('connector' = 'filesystem', 'path' = 'events', 'format' = 'csv');\n";
const VARIANTS: [&[&str]; 3] = [
    &[],
    &["parallelism.default=3", "table.exec.mini-batch.enabled=true", "table.exec.mini-batch.size=97"],
    &["parallelism.default=2", "table.optimizer.agg-phase-strategy=ONE_PHASE", "weir.state.memory=20kb"],
];

/// Time, key and value, in three files, and never later than the watermark allows.
fn events(project: &Project, count: i64, keys: i64) -> Vec<[i64; 3]> {
    let mut rng = fastrand::Rng::with_seed(11);
    let events: Vec<_> = (0..count)
        .map(|index| [index * 50_000 / count + rng.i64(0..2000), rng.i64(0..keys), rng.i64(0..50)])
        .collect();
    for file in 0..3 {
        let lines = events.iter().skip(file).step_by(3).map(|[ms, k, v]| format!("{ms},{k},{v}\n"));
        project.write(&format!("events/{file}"), lines.collect::<String>());
    }
    events
}

fn hopping(events: &[[i64; 3]]) -> Vec<Value> {
    let mut windows: BTreeMap<_, Vec<i64>> = BTreeMap::new();
    for &[ms, key, value] in events {
        (1..=3).for_each(|hop| windows.entry(((ms / 2000 + hop) * 2, key)).or_default().push(value));
    }
    let row = |((end, key), values): (_, Vec<i64>)| {
        let distinct: BTreeSet<_> = values.iter().collect();
        json!([
            format!("00:{end:02}"),
            key,
            values.len(),
            values.iter().sum::<i64>(),
            distinct.last(),
            distinct.len()
        ])
    };
    sorted(windows.into_iter().map(row).collect())
}

const HOPPING: &str =
    "SELECT DATE_FORMAT(window_end, 'mm:ss'), k, COUNT(*), SUM(v), MAX(v), COUNT(DISTINCT v)
    FROM HOP(TABLE events, DESCRIPTOR(t), INTERVAL '2' SECOND, INTERVAL '6' SECOND)";

#[test]
fn hopping_windows_match_a_batch_computation() {
    let project = Project::new();
    let expected = hopping(&events(&project, 3000, 40));
    // A filter that reads the window keeps the planner from using slices.
    for filter in ["", "WHERE window_end > window_start"] {
        for settings in VARIANTS {
            assert_eq!(
                project
                    .run(
                        &format!("{EVENTS}{HOPPING} {filter} GROUP BY window_start, window_end, k"),
                        settings
                    )
                    .rows(),
                expected
            );
        }
    }
}

#[test]
fn a_window_with_more_keys_than_one_step_holds_is_whole() {
    let project = Project::new();
    let keys: BTreeSet<_> = events(&project, 90_000, 70_000).iter().map(|event| event[1]).collect();
    let query = "SELECT COUNT(*), SUM(n) FROM (SELECT window_start, COUNT(*) AS n FROM HOP(TABLE events, DESCRIPTOR(t), INTERVAL '10' SECOND, INTERVAL '1' MINUTE)
                 GROUP BY window_start, window_end, k) WHERE window_start = TIMESTAMP '1970-01-01 00:00:00'";
    assert_eq!(project.run(&format!("{EVENTS}{query}"), &[]).rows(), [json!([keys.len(), 90_000])]);
}

#[test]
fn an_aggregate_of_an_updating_one_matches_a_batch_computation() {
    let project = Project::new();
    let (mut sums, mut groups) = (BTreeMap::new(), BTreeMap::<_, Vec<i64>>::new());
    events(&project, 3000, 300).iter().for_each(|[_, key, value]| *sums.entry(*key).or_insert(0) += value);
    sums.values().for_each(|sum| groups.entry(sum % 7).or_default().push(*sum));
    let row = |(rest, sums): (i64, Vec<i64>)| {
        json!([
            rest,
            sums.len(),
            sums.iter().min(),
            sums.iter().max(),
            sums.iter().collect::<BTreeSet<_>>().len()
        ])
    };
    let expected = sorted(groups.into_iter().map(row).collect());
    let query = "SELECT s % 7, COUNT(*), MIN(s), MAX(s), COUNT(DISTINCT s) FROM (SELECT SUM(v) AS s FROM events GROUP BY k) GROUP BY s % 7";
    for settings in VARIANTS {
        assert_eq!(project.run(&format!("{EVENTS}{query}"), settings).rows(), expected);
    }
}

#[test]
fn without_mini_batches_every_row_gives_its_own_update() {
    let outcome = Project::new().run(
        &(numbers(3, 1_000_000) + "SELECT SUM(n) FROM numbers"),
        &["table.exec.mini-batch.enabled=false"],
    );
    let expected = [("+I", 1), ("-U", 1), ("+U", 3), ("-U", 3), ("+U", 6)];
    assert_eq!(outcome.changes(), expected.map(|(kind, sum)| (kind.to_owned(), json!([sum]))));
}

#[test]
fn a_late_row_is_dropped_and_counted() {
    let project = Project::new();
    project.write("events/first", "1000,1,1\n20000,1,1\n");
    let watched = EVENTS.replace("'csv'", "'csv', 'source.monitor-interval' = '20 ms'");
    let query = "SELECT COUNT(*) FROM events GROUP BY TUMBLE(t, INTERVAL '10' SECOND)";
    let mut job = project.start(&(watched + query), &[]);
    job.until("the first window", |job| job.stdout().lines().count() == 1);
    project.write("second", "2000,1,1\n21000,1,1\n40000,1,1\n");
    std::fs::rename(project.path("second"), project.path("events/second")).unwrap();
    job.until("the second window", |job| job.stdout().lines().count() == 2);
    assert_eq!(job.interrupt().says(&["1 late"]).rows(), [json!([1]), json!([2])]);
}

#[test]
fn processing_time_windows_fire_without_further_input() {
    let project = Project::new();
    project.write("in/a", "1\n2\n3\n");
    let table = "CREATE TABLE t (n INT, now AS PROCTIME())
                 WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '1 h');";
    for (windows, query) in [
        (1, "SELECT SUM(n) FROM t GROUP BY TUMBLE(now, INTERVAL '0.2' SECOND)"),
        (
            3,
            "SELECT SUM(n) FROM HOP(TABLE t, DESCRIPTOR(now), INTERVAL '0.1' SECOND, INTERVAL '0.3' SECOND) GROUP BY window_start, window_end",
        ),
    ] {
        let mut job = project.start(&format!("{table}{query}"), &["parallelism.default=2"]);
        job.until("all windows", |job| job.stdout().lines().count() == windows);
        assert_eq!(job.interrupt().rows(), vec![json!([6]); windows]);
    }
}

#[test]
fn ctrl_c_delivers_all_that_was_read() {
    let project = Project::new();
    let files =
        "CREATE TABLE files (n BIGINT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv');";
    let mut job = project.start(
        &format!(
            "{}{files} INSERT INTO files SELECT * FROM numbers; SELECT MAX(n) FROM numbers",
            numbers(1 << 40, 1000)
        ),
        &[],
    );
    job.until("some rows", |job| job.stdout().lines().count() > 4);
    let read = job.interrupt().rows()[0][0].clone();
    assert_eq!(
        project.run(&format!("{files} SELECT COUNT(*), MAX(n) FROM files"), &[]).rows(),
        [json!([read, read])]
    );
}

#[test]
fn state_expires_after_its_time_to_live() {
    let outcome = Project::new().run(
        &(numbers(3, 2) + "SELECT COUNT(*) FROM numbers"),
        &["table.exec.state.ttl=1 ms", "table.exec.mini-batch.enabled=false"],
    );
    assert_eq!(outcome.changes()[..2], [("+I".to_owned(), json!([1])), ("+I".to_owned(), json!([1]))]);
}

#[test]
fn two_names_of_one_aggregate_share_its_state() {
    let (project, query) = (Project::new(), "SELECT VARIANCE(n) AS a, VAR_SAMP(n) AS b FROM numbers");
    assert_eq!(project.run(&(numbers(7, 1000) + query), &[]).rows(), [json!([4, 4])]);
    assert!(
        project
            .weir(&["explain", "job.sql"])
            .succeeds()
            .stdout
            .contains("GroupAggregate [VAR_SAMP(CAST(n AS DOUBLE))] by")
    );
}
