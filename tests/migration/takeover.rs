//! Shadows and takeovers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Command;

use rdkafka::Offset;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::kafka::Topic;
use crate::support::redis::{Redis, as_strings};
use crate::support::{Project, eventually, sorted};

const USERS: i64 = 5;

/// One event a second. Some are a second early, so that they come out of order.
fn event(number: i64) -> (i64, i64, i64) {
    (number % USERS, number % 13, number + i64::from(number % 7 == 0))
}

fn send(topic: &Topic, numbers: Range<i64>) {
    let message = |number| {
        let (user, amount, second) = event(number);
        (number as i32 % 2, json!({"u": user, "amount": amount, "s": second}).to_string())
    };
    topic.send(numbers.map(message));
}

fn events(topic: &Topic, group: &str) -> String {
    format!(
        "CREATE TABLE events (u BIGINT, amount BIGINT, s BIGINT, t AS TO_TIMESTAMP_LTZ(s, 0), WATERMARK FOR t AS t - INTERVAL '2' SECOND)
        WITH ({}, 'properties.group.id' = '{group}');",
        topic.options()
    )
}

fn hopping(sink: &Topic) -> String {
    format!(
        "CREATE TABLE windows (window_end TIMESTAMP(3), u BIGINT, amount BIGINT) WITH ({});
        INSERT INTO windows SELECT window_end, u, SUM(amount)
        FROM TABLE(HOP(TABLE events, DESCRIPTOR(t), INTERVAL '10' SECOND, INTERVAL '1' MINUTE)) GROUP BY window_start, window_end, u;",
        sink.options()
    )
}

/// The rows of all windows that end by this second, in an uninterrupted run.
fn windows(count: i64, last_end: i64) -> Vec<Value> {
    let mut sums = BTreeMap::<_, i64>::new();
    for (user, amount, second) in (0..count).map(event) {
        let ends = (1..=6).map(|step| (second / 10 + step) * 10).filter(|end| *end <= last_end);
        ends.for_each(|end| *sums.entry((end, user)).or_default() += amount);
    }
    let row =
        |((end, user), sum)| json!([format!("1970-01-01 00:{:02}:{:02}", end / 60, end % 60), user, sum]);
    sorted(sums.into_iter().map(row).collect())
}

fn totals(count: i64) -> BTreeMap<i64, i64> {
    (0..USERS)
        .map(|user| (user, (0..count).map(event).filter(|event| event.0 == user).map(|event| event.1).sum()))
        .collect()
}

/// Each user's newest total. None may ever have fallen.
fn newest(topic: &Topic) -> BTreeMap<i64, i64> {
    let mut totals = BTreeMap::new();
    for message in topic.messages() {
        let row: Value = serde_json::from_slice(rdkafka::Message::payload(&message).unwrap()).unwrap();
        let total = row["total"].as_i64().unwrap();
        assert!(totals.insert(row["u"].as_i64().unwrap(), total) <= Some(total), "{row}");
    }
    totals
}

#[test]
fn weir_shadows_real_flink_and_then_takes_over_its_windows_and_its_totals() {
    let (project, redis) = (Project::new(), Redis::start(&[]));
    let [input, window_topic, total_topic] = [("taken", 2), ("taken-windows", 1), ("taken-totals", 1)]
        .map(|(name, count)| Topic::create(name, count));
    let running = format!(
        "CREATE TABLE totals (u BIGINT, total BIGINT, PRIMARY KEY (u) NOT ENFORCED)
        WITH ('connector' = 'upsert-kafka', {}, 'key.format' = 'json', 'value.format' = 'json');
        INSERT INTO totals SELECT u, SUM(amount) FROM events GROUP BY u;",
        total_topic.place()
    );
    project
        .write("hopping.sql", events(&input, "hopping") + &hopping(&window_topic))
        .write("running.sql", events(&input, "running") + &running);
    let flink = |script: &str| {
        let mut command = Command::new(xtask::root().join("tests/flink/flink-sql"));
        command
            .args(["run", "-Dexecution.checkpointing.interval=200ms", script])
            .current_dir(project.path(""));
        command
            .env("FLINK_JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx1g")
            .env("PATH", xtask::tools::path_with_java().unwrap());
        project.spawn(command.env("FLINK_EXTRA_CLASSPATH", xtask::tools::flink_kafka_jar().unwrap()))
    };
    let mut flinks = [flink("hopping.sql"), flink("running.sql")];
    send(&input, 0..206);
    let has_read = |group| input.committed(group) == Offset::Offset(103);
    flinks[0].until("Flink has written its windows", |_| {
        has_read("hopping") && window_topic.rows() == windows(206, 200)
    });
    flinks[1].until("Flink has written its totals", |_| {
        has_read("running") && newest(&total_topic) == totals(206)
    });

    // The shadows run beside it.
    let weir = |arguments: &str| project.spawn(&mut project.command(&Vec::from_iter(arguments.split(' '))));
    let shadow = |job: &str| {
        weir(&format!(
            "run --shadow shadow -Dexecution.checkpointing.interval=50ms -Dexecution.checkpointing.dir=live {job}.sql"
        ))
    };
    let shadows = [shadow("hopping"), shadow("running")];
    let (diff, written) = (
        |job: &str| weir(&format!("diff {job}.sql shadow")).wait(),
        (window_topic.rows(), total_topic.rows()),
    );
    eventually("no difference", || ["hopping", "running"].iter().all(|job| diff(job).code == Some(0)));
    diff("running").says(&["totals: 5 equal, 0 different"]);
    flinks.into_iter().for_each(|flink| _ = (flink.signal(Signal::KILL), flink.wait()));
    send(&input, 206..300);
    eventually("the shadow is ahead", || project.lines("shadow/windows").len() == windows(300, 290).len());
    shadows.into_iter().for_each(|shadow| _ = shadow.interrupt().succeeds());
    assert!(has_read("hopping") && has_read("running") && !project.path("live").exists());
    assert_eq!((window_topic.rows(), total_topic.rows()), written);
    weir("diff --common --key window_end,u hopping.sql shadow")
        .wait()
        .succeeds()
        .says(&["100 equal, 0 different, 45 on one side only"]);

    // Flink has no Redis connector, so its totals stand in for what it would have added there.
    newest(&total_topic)
        .iter()
        .for_each(|(user, total)| redis.call::<()>(&["SET", &user.to_string(), &total.to_string()]));
    let adding = redis.table("sums", "BIGINT", "incrby", "")
        + "INSERT INTO sums SELECT CAST(u AS STRING), SUM(amount) FROM events GROUP BY u";
    project.write("adding.sql", events(&input, "adding") + &adding);
    let common = "run -Dexecution.checkpointing.dir=weir -Dexecution.checkpointing.interval=100ms -Dparallelism.default=2 -Dweir.takeover.offsets";
    weir(&format!("{common}=group-offsets hopping.sql"))
        .wait()
        .fails_with(&["'weir.takeover.last-window' must say"]);
    let start = || {
        [
            format!("{common}=group-offsets -Dweir.takeover.last-window=1970-01-01T00:03:20 hopping.sql"),
            format!("{common}=group-offsets running.sql"),
            format!(
                "{common}=topic:taken,partition:0,offset:103;topic:taken,partition:1,offset:103 adding.sql"
            ),
        ]
        .map(|arguments| weir(&arguments))
    };
    // The settings stay for the second start, which goes on from its checkpoint.
    for (count, last_end) in [(300, 290), (400, 390)] {
        let mut jobs = start();
        jobs[0].until("the windows", |_| window_topic.rows().len() >= windows(count, last_end).len());
        jobs[1].until("the totals", |_| newest(&total_topic) == totals(count));
        jobs[2].until("the sums", |_| redis.strings("") == as_strings(totals(count)));
        jobs.into_iter().for_each(|job| {
            _ = job.interrupt().succeeds().says(&[if count == 300 { "takes over" } else { "resuming" }])
        });
        assert_eq!(window_topic.rows(), windows(count, last_end));
        send(&input, count..400);
    }

    let mut shadow = shadow("hopping");
    shadow.until("no difference", |_| diff("hopping").code == Some(0));
    window_topic.send([(0, json!({"window_end": "1970-01-01 00:00:10", "u": 1, "amount": 99}).to_string())]);
    let planted = weir("diff --key window_end,u --output json hopping.sql shadow").wait();
    let row = |amount| json!({"window_end": "1970-01-01 00:00:10", "u": 1, "amount": amount});
    let found: Value = serde_json::from_str(&planted.fails_with(&["1 key differs"]).stdout).unwrap();
    assert_eq!([&found["live"], &found["shadow"]], [&json!([row(7), row(99)]), &json!([row(7)])]);
}

/// Flink's watermark lags its offsets, so it may have stopped before windows that those offsets complete.
#[test]
fn the_windows_that_flink_had_not_written_yet_come_and_a_replay_that_is_cut_short_leaves_nothing() {
    let (project, input, output) =
        (Project::new(), Topic::create("lagging", 2), Topic::create("lagging-windows", 1));
    send(&input, 0..300);
    let script = events(&input, "nobody") + &hopping(&output);
    let start = |offsets: &str| {
        let offsets = format!("weir.takeover.offsets={offsets}");
        let times = ["weir.takeover.last-window=1970-01-01 00:02:50", "weir.takeover.replay-from=0"];
        project.start(&script, &["execution.checkpointing.dir=c", &offsets, times[0], times[1]])
    };
    start("group-offsets").wait().fails_with(&["the group has no committed offset"]);
    start("topic:lagging,partition:0,offset:100")
        .wait()
        .fails_with(&["no offset is given for topic 'lagging' partition 1"]);
    let mut waiting = start("partition:0,offset:100;partition:1,offset:9999");
    waiting.until("it replays", |job| job.stderr().contains("replaying"));
    waiting.interrupt().succeeds();

    let mut expected = windows(300, 290);
    expected.retain(|row| row[0].as_str() > Some("1970-01-01 00:02:50"));
    let mut job = start("partition:0,offset:100;partition:1,offset:100");
    job.until("the windows", |_| output.rows().len() >= expected.len());
    job.interrupt().succeeds();
    assert_eq!(output.rows(), expected);
}

#[test]
fn a_select_commits_no_offset() {
    let (project, input) = (Project::new(), Topic::create("looked-at", 2));
    send(&input, 0..10);
    let table = events(&input, "onlooker").replace(
        "'format'",
        "'scan.bounded.mode' = 'latest-offset', 'properties.enable.auto.commit' = 'true', 'format'",
    );
    assert_eq!(
        project.run(&(table + "SELECT COUNT(*) FROM events"), &["execution.checkpointing.dir=c"]).rows(),
        [json!([10])]
    );
    assert_eq!(input.committed("onlooker"), Offset::Invalid);
}

#[test]
fn what_cannot_be_taken_over_is_refused() {
    let project = Project::new();
    project.write("savepoint-1/_metadata", [0x49, 0x60, 0x67, 0x2d, 0, 0, 0, 4]);
    for path in ["savepoint-1", "savepoint-1/_metadata"] {
        let outcome = project.run("SELECT 1", &[&format!("execution.savepoint.path={path}")]);
        outcome.fails_with(&[
            "savepoint-1 is a savepoint of Flink's",
            "weir.takeover.offsets",
            "from-flink.md",
        ]);
    }
    let table = "CREATE TABLE t (n INT, p AS PROCTIME()) WITH ('connector' = 'datagen');";
    for (query, reason) in [
        ("SELECT n FROM t", "`t` is neither in Kafka nor bounded"),
        (
            "SELECT COUNT(*) FROM t GROUP BY TUMBLE(p, INTERVAL '1' SECOND)",
            "no replay can rebuild processing time",
        ),
    ] {
        project
            .run(&format!("{table}{query}"), &["weir.takeover.offsets=group-offsets"])
            .fails_with(&[reason]);
    }
}
