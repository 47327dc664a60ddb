//! Records and batches that the broker or the client will not take.

use std::os::unix::fs::FileExt;

use rdkafka::Message;
use serde_json::json;

use super::CHECKPOINTS;
use crate::support::kafka::{Topic, broker};
use crate::support::{Project, numbers};

/// Inserts rows of a key and a text, and returns how many are dead letters.
fn letters(topic: &Topic, options: &str, rows: &str) -> usize {
    let script = format!(
        "{}CREATE TABLE output (k STRING, s STRING) WITH ({}, 'key.format' = 'raw', 'key.fields' = 'k'{options});
         CREATE TABLE letters (kind STRING) WITH ('connector' = 'filesystem', 'path' = 'letters', 'format' = 'csv');
         SET 'weir.dead-letter.table' = 'letters';
         INSERT INTO output SELECT {rows} FROM numbers",
        numbers(5000, 1_000_000),
        topic.options()
    );
    let project = Project::new();
    project.run(&script, &CHECKPOINTS).succeeds();
    project.lines("letters").len()
}

#[test]
fn an_invalid_record_takes_no_other_along_and_each_key_ends_on_its_newest() {
    for guarantee in ["at-least-once", "exactly-once"] {
        // A compacted topic needs keys.
        let topic =
            Topic::create_on(broker(), &format!("keyless-{guarantee}"), 1, &[("cleanup.policy", "compact")]);
        let options =
            format!(", 'sink.delivery-guarantee' = '{guarantee}', 'properties.batch.size' = '9000'");
        let rows = "CASE WHEN n NOT IN (10, 700) THEN CAST(n % 1000 AS STRING) END, CAST(n AS STRING)";
        assert_eq!(letters(&topic, &options, rows), 2);
        let (mut newest, mut seen) = ([0; 1000], std::collections::BTreeSet::new());
        for message in topic.messages() {
            let row: serde_json::Value = serde_json::from_slice(message.payload().unwrap()).unwrap();
            let number: usize = row["s"].as_str().unwrap().parse().unwrap();
            newest[number % 1000] = number;
            seen.insert(number);
        }
        assert!(seen.len() == 4998 && newest.iter().all(|number| *number > 4000));
    }
}

#[test]
fn properties_that_would_refuse_good_rows_or_hang_do_neither() {
    let small = Topic::create_on(broker(), "small-batches", 1, &[("max.message.bytes", "20000")]);
    let options = ", 'properties.batch.size' = '500000', 'properties.retries' = '0', 'properties.send.buffer.bytes' = '-1'";
    assert_eq!((letters(&small, options, "'k', REPEAT('x', 100)"), small.messages().len()), (0, 5000));
    let (topic, rows) = (Topic::create("small-buffer", 1), "'k', REPEAT('x', IF(n = 7, 100000, 1))");
    assert_eq!(
        (letters(&topic, ", 'properties.buffer.memory' = '65536'", rows), topic.messages().len()),
        (1, 4999)
    );
}

#[test]
fn a_patterns_marker_is_found_after_another_topic_has_come_to_sort_first() {
    let (topic, project) = (Topic::create("marked-b", 1), Project::new());
    let script = format!(
        "CREATE TABLE input (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '50ms');
         CREATE TABLE output (n INT, topic STRING METADATA) WITH ({}, 'sink.delivery-guarantee' = 'exactly-once');
         INSERT INTO output SELECT n, 'marked-b' FROM input",
        topic.options().replace("'topic' = 'marked-b'", "'topic-pattern' = 'marked-.'")
    );
    let deliver = |n: usize| {
        project.deliver(&format!("in/{n}"), format!("{n}\n"));
        let mut job = project.start(&script, &CHECKPOINTS);
        job.until("the row", |_| topic.rows().len() == n);
        job.interrupt().succeeds();
    };
    deliver(1);
    Topic::create("marked-a", 1);
    deliver(2);
    assert_eq!(topic.rows(), [json!([1]), json!([2])]);
}

#[test]
fn a_record_that_changed_on_the_brokers_disk_is_neither_read_nor_skipped() {
    let topic = Topic::create("rotten", 1);
    (1..=3).for_each(|n| topic.send([(0, json!({"n": n}).to_string())]));
    let place = std::fs::read(topic.segment()).unwrap().windows(3).position(|bytes| bytes == b":2}").unwrap();
    let segment = std::fs::File::options().write(true).open(topic.segment()).unwrap();
    segment.write_all_at(b":7}", place as u64).unwrap();
    let script = format!(
        "CREATE TABLE t (n INT) WITH ({}, 'scan.bounded.mode' = 'latest-offset'); SELECT * FROM t",
        topic.options()
    );
    Project::new().run(&script, &[]).fails_with(&["rotten", "offset 1", "Bad message"]);
}
