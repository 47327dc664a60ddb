//! Jobs on a real broker.

mod avro;
mod changes;
mod elections;
mod java;
mod messages;
mod refusals;
mod security;

use std::collections::BTreeMap;

use rdkafka::Message;
use serde_json::json;

use crate::support::kafka::Topic;
use crate::support::redis::{Redis, as_strings};
use crate::support::{Project, sorted};

const TAGS: [&str; 5] = ["art", "chess", "film", "food", "golf"];

fn through_a_function_and_a_window_into_kafka_and_redis(workers: usize) {
    let (input, output) =
        (Topic::create(&format!("main-in-{workers}"), 4), Topic::create(&format!("main-out-{workers}"), 2));
    let (redis, mut rng) = (Redis::start(&[]), fastrand::Rng::with_seed(3));
    let (mut messages, mut windows, mut totals, mut broken) =
        (Vec::new(), BTreeMap::new(), BTreeMap::new(), 0);
    for index in 0..6000i64 {
        if index % 97 == 0 {
            messages
                .push((rng.i32(0..4), ["{\"ms\": 1, \"mine\": [", "not json", "42"][broken % 3].to_owned()));
            broken += 1;
        }
        let ms = index * 25 + rng.i64(0..4000);
        let [mine, theirs] = [(); 2].map(|()| TAGS.into_iter().filter(|_| rng.bool()).collect::<Vec<_>>());
        for &tag in mine.iter().filter(|tag| theirs.contains(tag)) {
            (1..=6).for_each(|hop| *windows.entry(((ms / 10_000 + hop) * 10, tag)).or_insert(0) += 1);
            *totals.entry(tag).or_insert(0) += 6;
        }
        messages.push((rng.i32(0..4), json!({"ms": ms, "mine": mine, "theirs": theirs}).to_string()));
    }
    // These carry every partition's watermark past the last window.
    input.send(
        messages.into_iter().chain((0..4).map(|partition| (partition, json!({"ms": 1_000_000}).to_string()))),
    );

    let script = format!(
        "CREATE FUNCTION shared AS 'array_intersect' LANGUAGE WASM USING ARTIFACT 'bundled:arrays';
         CREATE TABLE events (ms BIGINT, mine ARRAY<STRING>, theirs ARRAY<STRING>, t AS TO_TIMESTAMP_LTZ(ms, 3),
           WATERMARK FOR t AS t - INTERVAL '5' SECOND) WITH ({}, 'json.ignore-parse-errors' = 'true');
         CREATE TABLE counts (window_end STRING, tag STRING, n BIGINT) WITH ({});
         {}{}
         CREATE VIEW windows AS
         SELECT DATE_FORMAT(HOP_END(t, INTERVAL '10' SECOND, INTERVAL '1' MINUTE), 'mm:ss') AS window_end, tag, COUNT(*) AS n
         FROM events CROSS JOIN UNNEST(shared(mine, theirs)) AS tags (tag)
         GROUP BY HOP(t, INTERVAL '10' SECOND, INTERVAL '1' MINUTE), tag;
         INSERT INTO counts SELECT * FROM windows;
         INSERT INTO flags SELECT 'window:' || window_end || '/' || tag, n FROM windows;
         INSERT INTO totals SELECT 'total:' || tag, SUM(n) FROM windows GROUP BY tag;",
        input.options(),
        output.options(),
        redis.table("flags", "BIGINT", "set", ""),
        redis.table("totals", "BIGINT", "incrby", ""),
    );
    let project = Project::new();
    let mut job = project.start(&script, &[&format!("parallelism.default={workers}")]);
    job.until("the last window", |_| redis.strings("window:").len() == windows.len());
    job.interrupt().succeeds().says(&[&format!("{broken} undecodable")]);

    let windows: Vec<_> =
        windows.iter().map(|((end, tag), n)| (format!("{:02}:{:02}", end / 60, end % 60), tag, n)).collect();
    assert_eq!(output.rows(), sorted(windows.iter().map(|row| json!(row)).collect()));
    assert_eq!(
        redis.strings("window:"),
        as_strings(windows.iter().map(|(end, tag, n)| (format!("{end}/{tag}"), n)))
    );
    assert_eq!(redis.strings("total:"), as_strings(totals));
}

#[test]
fn the_main_job_with_one_worker() {
    through_a_function_and_a_window_into_kafka_and_redis(1);
}

#[test]
fn the_main_job_with_three_workers() {
    through_a_function_and_a_window_into_kafka_and_redis(3);
}

#[test]
fn a_bad_record_is_named_by_its_topic_partition_offset_and_field() {
    let topic = Topic::create("bad-record", 2);
    topic.send([r#"{"n": 1}"#, r#"{"n": "ten"}"#].map(|message| (1, message.to_owned())));
    let script = format!("CREATE TABLE t (n INT) WITH ({}); SELECT * FROM t", topic.options());
    Project::new().run(&script, &[]).fails_with(&["topic 'bad-record' partition 1 offset 1", "field `n`"]);
}

#[test]
fn keys_headers_and_timestamps_make_the_round_trip() {
    let topic = Topic::create("metadata", 1);
    let script = format!(
        "CREATE TABLE t (k_id INT, v STRING, headers MAP<STRING, BYTES> METADATA, sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
           `offset` BIGINT METADATA VIRTUAL)
         WITH ({}, 'key.format' = 'json', 'key.fields' = 'k_id', 'key.fields-prefix' = 'k_', 'value.fields-include' = 'EXCEPT_KEY',
           'scan.bounded.mode' = 'latest-offset');
         INSERT INTO t VALUES (7, 'a', MAP['h', x'6869'], TO_TIMESTAMP_LTZ(1500, 3));
         SELECT * FROM t",
        topic.options()
    );
    assert_eq!(
        Project::new().run(&script, &[]).rows(),
        [json!([7, "a", {"h": "aGk="}, "1970-01-01 00:00:01.5Z", 0])]
    );
    let message = &topic.messages()[0];
    assert_eq!((message.key(), message.payload()), (Some(&br#"{"id":7}"#[..]), Some(&br#"{"v":"a"}"#[..])));
}

#[test]
fn each_startup_mode_begins_where_it_says() {
    let topic = Topic::create("startup", 1);
    topic.send((0..5).map(|n| (0, json!({"n": n}).to_string())));
    let run = |mode: &str| {
        let table = format!(
            "CREATE TABLE t (n INT) WITH ({}, 'scan.bounded.mode' = 'latest-offset', 'scan.startup.mode' = {mode});",
            topic.options()
        );
        Project::new().run(&(table + "SELECT * FROM t"), &[])
    };
    assert_eq!(
        run("'specific-offsets', 'scan.startup.specific-offsets' = 'partition:0,offset:3'").rows(),
        [json!([3]), json!([4])]
    );
    assert_eq!(run("'timestamp', 'scan.startup.timestamp-millis' = '0'").rows().len(), 5);
    assert_eq!(run("'latest-offset'").rows().len(), 0);
    assert_eq!(
        run("'group-offsets', 'properties.group.id' = 'new', 'properties.auto.offset.reset' = 'earliest'")
            .rows()
            .len(),
        5
    );
    run("'group-offsets', 'properties.group.id' = 'new'").fails_with(&["no committed offset"]);
    topic.expire(4);
    run("'specific-offsets', 'scan.startup.specific-offsets' = 'partition:0,offset:3', 'properties.auto.offset.reset' = 'latest'")
        .fails_with(&["expired"]);
}

#[test]
fn a_broker_that_is_not_there_is_named() {
    let address = format!("127.0.0.1:{}", xtask::servers::free_port().unwrap());
    let table = format!(
        "CREATE TABLE t (n INT) WITH ('connector' = 'kafka', 'topic' = 't', 'properties.bootstrap.servers' = '{address}',
           'scan.startup.mode' = 'earliest-offset', 'format' = 'json');"
    );
    for statement in ["SELECT * FROM t", "INSERT INTO t VALUES (1)"] {
        Project::new()
            .run(&format!("{table}{statement}"), &[])
            .fails_with(&["cannot reach a broker", &address]);
    }
}

const CHECKPOINTS: [&str; 2] =
    ["execution.checkpointing.dir=checkpoints", "execution.checkpointing.interval=100ms"];

#[test]
fn offsets_are_committed_to_the_group_and_expired_ones_fail() {
    let (topic, project) = (Topic::create("offsets", 1), Project::new());
    let send = || topic.send((0..5).map(|n| (0, json!({"n": n}).to_string())));
    let script = format!(
        "CREATE TABLE t (n INT) WITH ({}, 'properties.group.id' = 'monitored');
         CREATE TABLE void (n INT) WITH ('connector' = 'blackhole'); INSERT INTO void SELECT * FROM t",
        topic.options()
    );
    send();
    let mut job = project.start(&script, &CHECKPOINTS);
    job.until("the commit", |_| topic.committed("monitored") == rdkafka::Offset::Offset(5));
    job.interrupt().succeeds();
    send();
    topic.expire(7);
    project.run(&script, &CHECKPOINTS).fails_with(&["topic 'offsets' partition 0 offset 5", "expired"]);
}

#[test]
fn an_empty_partition_goes_idle_and_a_new_one_is_read_from_its_start() {
    let (mut topic, project) = (Topic::create("idle", 2), Project::new());
    let at = |partition, times: [i64; 2]| times.map(|ms| (partition, json!({"ms": ms}).to_string()));
    topic.send(at(0, [1000, 10_000]));
    let script = format!(
        "CREATE TABLE t (ms BIGINT, t AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR t AS t) WITH ({},
           'scan.watermark.idle-timeout' = '200 ms', 'scan.topic-partition-discovery.interval' = '1 s');
         SELECT MIN(ms) FROM t GROUP BY TUMBLE(t, INTERVAL '10' SECOND)",
        topic.options()
    );
    let mut job = project.start(&script, &["parallelism.default=2"]);
    job.until("the first window", |job| job.stdout().lines().count() == 1);
    topic.grow(3);
    topic.send(at(2, [21_000, 30_000]));
    job.until("two more windows", |job| job.stdout().lines().count() == 3);
    assert_eq!(job.interrupt().rows(), sorted(vec![json!([1000]), json!([10_000]), json!([21_000])]));
}

#[test]
fn a_record_that_is_too_large_is_a_dead_letter_and_blocks_nothing() {
    for guarantee in ["at-least-once", "exactly-once"] {
        let topic = Topic::create_on(
            crate::support::kafka::broker(),
            guarantee,
            1,
            &[("max.message.bytes", "50000")],
        );
        let project = Project::new();
        // The broker refuses the first large one, and the client the second.
        project.write("in.csv", format!("a\n{}\nb\n{}\nc\n", "x".repeat(100_000), "y".repeat(2_000_000)));
        let script = format!(
            "CREATE TABLE input (s STRING) WITH ('connector' = 'filesystem', 'path' = 'in.csv', 'format' = 'csv');
             CREATE TABLE output (s STRING) WITH ({}, 'sink.delivery-guarantee' = '{guarantee}');
             CREATE TABLE letters (kind STRING) WITH ('connector' = 'filesystem', 'path' = 'letters', 'format' = 'csv');
             SET 'weir.dead-letter.table' = 'letters';
             INSERT INTO output SELECT * FROM input",
            topic.options()
        );
        project.run(&script, &CHECKPOINTS).succeeds().says(&["2 sink"]);
        assert_eq!(topic.rows(), [json!(["a"]), json!(["b"]), json!(["c"])]);
        assert_eq!(project.lines("letters"), ["sink", "sink"]);
    }
}
