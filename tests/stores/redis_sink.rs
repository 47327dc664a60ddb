//! The Redis connector, against a real server.

use std::collections::BTreeMap;

use super::CHECKPOINTS;
use crate::support::redis::{Redis, as_strings};
use crate::support::{Project, numbers};

#[test]
fn incrby_applies_the_differences_of_an_updating_query() {
    let redis = Redis::start(&[]);
    // Every group of the inner query moves from one key to the next as it grows.
    let query = "INSERT INTO totals SELECT 'size:' || CAST(c AS STRING), COUNT(*) FROM (SELECT COUNT(*) AS c FROM numbers GROUP BY n % 100) GROUP BY c";
    let script = numbers(450, 2000) + &redis.table("totals", "BIGINT", "incrby", ", 'ttl' = '500'") + query;
    Project::new().run(&script, &["parallelism.default=3"]).succeeds();
    let totals: BTreeMap<_, _> =
        redis.strings("size:").into_iter().filter(|(_, count)| count != "0").collect();
    assert_eq!(totals, as_strings([(4, 50), (5, 50)]));
    assert!((1..=500).contains(&redis.call::<i64>(&["TTL", "size:5"])));
}

#[test]
fn set_shows_no_gap_between_two_values_of_a_key() {
    let redis = Redis::start(&[]);
    let query =
        "INSERT INTO latest SELECT 'sum:' || CAST(n % 3 AS STRING), SUM(n) FROM numbers GROUP BY n % 3";
    Project::new()
        .run(
            &(numbers(600, 2000) + &redis.table("latest", "BIGINT", "set", "") + query),
            &["parallelism.default=3"],
        )
        .succeeds();
    assert_eq!(redis.strings("sum:"), as_strings([(0, 60_300), (1, 59_900), (2, 60_100)]));
    let commands: String = redis.call(&["INFO", "commandstats"]);
    assert!(commands.contains("cmdstat_set:") && !commands.contains("cmdstat_del:"), "{commands}");
}

#[test]
fn set_deletes_a_key_only_when_its_last_row_is_retracted() {
    let redis = Redis::start(&[]);
    // Two groups pass through the same keys, and each ends on its own.
    let query = "INSERT INTO flags SELECT 'count:' || CAST(COUNT(*) AS STRING), CAST(n % 2 AS STRING) FROM numbers GROUP BY n % 2";
    let script = numbers(7, 1_000_000) + &redis.table("flags", "STRING", "set", "") + query;
    Project::new().run(&script, &["parallelism.default=2", "table.exec.mini-batch.enabled=false"]).succeeds();
    assert_eq!(redis.strings("count:"), as_strings([(3, 0), (4, 1)]));
}

#[test]
fn text_stays_text_and_the_password_stays_with_the_host() {
    let redis = Redis::start(&["--user", "writer", "on", ">s3cret", "~*", "+@all"]);
    let table = |password| {
        redis.table(
            "t",
            "DECIMAL(5, 2)",
            "set",
            &format!(", 'username' = 'writer', 'password' = '{password}'"),
        )
    };
    let insert = r"INSERT INTO t VALUES (U&'k:a\000d\000aFLUSHALL', -0.5)";
    Project::new().run(&(table("s3cret") + insert), &[]).succeeds();
    assert_eq!(redis.strings("k:"), as_strings([("a\r\nFLUSHALL", "-0.50")]));
    assert!(
        !Project::new()
            .run(&(table("wr0ng") + insert), &[])
            .fails_with(&["sink `t`", "WRONGPASS"])
            .stderr
            .contains("wr0ng")
    );
}

#[test]
fn a_key_of_another_type_fails_the_job_with_its_row() {
    let redis = Redis::start(&[]);
    redis.call::<i64>(&["LPUSH", "list", "x"]);
    let script = redis.table("t", "INT", "incrby", "") + "INSERT INTO t VALUES ('list', 1)";
    Project::new().run(&script, &[]).fails_with(&["sink `t`", "WRONGTYPE", "('list', 1)"]);
}

#[test]
fn appends_of_a_script_that_broke_off_are_not_made_again() {
    // The right to the command holds for the chunk's first key, which is the one that it is checked with.
    let redis = Redis::start(&[]);
    redis.call::<()>(&[
        "ACL",
        "SETUSER",
        "writer",
        "on",
        ">s3cret",
        "~*",
        "+@all",
        "-rpush",
        "(+rpush ~open)",
    ]);
    let table = redis.table("t", "INT", "rpush", ", 'username' = 'writer', 'password' = 's3cret'");
    let project = Project::new();
    let mut job = project.start(&(table + "INSERT INTO t VALUES ('open', 1), ('shut', 2)"), &CHECKPOINTS);
    job.until("a second attempt", |job| job.stderr().contains("broke its script off halfway"));
    assert_eq!(redis.call::<Vec<String>>(&["LRANGE", "open", "0", "-1"]), ["1"]);
}

#[test]
fn a_server_that_is_down_is_named_before_any_row_comes() {
    let mut redis = Redis::start(&[]);
    redis.0.kill();
    let script = numbers(1 << 40, 1)
        + &redis.table("t", "BIGINT", "set", "")
        + "INSERT INTO t SELECT 'k', n FROM numbers WHERE n < 0";
    Project::new().run(&script, &[]).fails_with(&["cannot use Redis", &redis.0.address()]);
}
