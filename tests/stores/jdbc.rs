//! The connector `jdbc`, against PostgreSQL and MySQL. A server takes seconds to start, so the checks share one.

use serde_json::json;

use super::{CHECKPOINTS, HOSTILE, kill_repeatedly, literal};
use crate::support::database::Database;
use crate::support::{Project, numbers, sorted};

fn check(mut database: Database) {
    every_type_makes_the_round_trip(&database);
    names_and_values_stay_text(&database);
    a_lookup_finds_each_keys_rows(&database);
    a_refused_row_is_a_dead_letter(&database);
    a_scan_resumes_after_a_crash(&database);
    tls_is_as_strict_as_the_url_says(&database);
    a_silent_host_leaves_time_for_the_next_and_a_standby_is_passed_over(&database);
    results_are_right_through_kills_and_a_restart(&mut database);
}

#[test]
fn postgres() {
    let database = Database::postgres();
    database.query("CREATE SCHEMA shop; CREATE TABLE shop.Users (userId UUID PRIMARY KEY, about JSONB)");
    let table = database.table("shop.Users", "userId STRING PRIMARY KEY NOT ENFORCED, about STRING", "");
    let id = "00000000-0000-0000-0000-00000000000a";
    Project::new().run(&format!("{table} INSERT INTO `shop.Users` VALUES ('{id}', '[1,2]')"), &[]).succeeds();
    assert_eq!(database.query("SELECT * FROM shop.users"), [format!("{id} [1, 2]")]);
    database.query(
        "CREATE TABLE parents (n BIGINT PRIMARY KEY); INSERT INTO parents VALUES (1), (3);
         CREATE TABLE children (n BIGINT REFERENCES parents DEFERRABLE INITIALLY DEFERRED)",
    );
    assert_eq!(refusals(&database, "children", "n BIGINT", "VALUES (1), (2), (3)"), [["(2)"]; 2]);
    assert_eq!(database.query("SELECT SUM(n) FROM children"), ["8"]);
    check(database);
}

#[test]
fn mysql() {
    let database = Database::mysql();
    database.query("CREATE TABLE stock (item VARCHAR(9), amount INT); INSERT INTO stock VALUES ('Nut', 7)");
    // Doris is read in the same way. This column's collation ignores case.
    let script = format!(
        "CREATE TABLE stock (item STRING, amount INT) WITH ('connector' = 'doris', 'fenodes' = '{}', 'jdbc-url' = 'jdbc:mysql://{0}',
           'table.identifier' = 'weir.stock', 'username' = 'weir', 'password' = 'sesame', 'lookup.jdbc.async' = 'true');
         SELECT amount FROM (SELECT 'nut' AS x, PROCTIME() AS now) AS l JOIN stock FOR SYSTEM_TIME AS OF l.now ON item = x",
        database.server.address()
    );
    assert_eq!(Project::new().run(&script, &[]).rows(), [json!([7])]);

    database.query("CREATE TABLE short (s VARCHAR(3)); SET GLOBAL sql_mode = ''; SET GLOBAL autocommit = 0");
    assert!(refusals(&database, "short", "s STRING", "VALUES ('a')").concat().is_empty());
    assert_eq!(refusals(&database, "short", "s STRING", "VALUES ('abcdef')"), [["('abcdef')"]; 2]);
    assert_eq!(database.query("SELECT s FROM short"), ["a", "a"]);
    database.query("SET GLOBAL sql_mode = DEFAULT; SET GLOBAL autocommit = 1");

    // By default the server drops a scan that its job holds up for a minute.
    database.query(
        "CREATE FUNCTION patience() RETURNS BIGINT DETERMINISTIC RETURN @@session.net_write_timeout;
         CREATE VIEW scans AS SELECT patience() AS seconds",
    );
    let scan = database.table("scans", "seconds BIGINT", "") + "SELECT seconds / 86400 FROM scans";
    assert_eq!(Project::new().run(&scan, &[]).rows(), [json!([365])]);
    check(database);
}

fn every_type_makes_the_round_trip(database: &Database) {
    let text = literal(HOSTILE);
    // Flink's type, PostgreSQL's, MySQL's, and a value.
    let types = [
        ["BOOLEAN", "BOOLEAN", "BOOLEAN", "TRUE"],
        ["TINYINT", "SMALLINT", "TINYINT", "-128"],
        ["SMALLINT", "SMALLINT", "SMALLINT", "32767"],
        ["INT", "INT", "INT", "-2147483648"],
        ["BIGINT", "BIGINT", "BIGINT", "9223372036854775807"],
        ["FLOAT", "REAL", "FLOAT", "1.2345678e-30"],
        ["DOUBLE", "FLOAT8", "DOUBLE", "0.1e0 + 0.2e0"],
        [
            "DECIMAL(38, 10)",
            "NUMERIC(38, 10)",
            "DECIMAL(38, 10)",
            "'-1234567890123456789012345678.0123456789'",
        ],
        ["CHAR(2)", "CHAR(2)", "CHAR(2)", "'ab'"],
        ["STRING", "TEXT", "TEXT", &format!("{text} || '😀'")],
        ["BYTES", "BYTEA", "BLOB", "x'00ff5c27'"],
        ["DATE", "DATE", "DATE", "'9999-12-31'"],
        ["TIME(3)", "TIME(3)", "TIME(3)", "TIME '23:59:59.125'"],
        ["TIMESTAMP(6)", "TIMESTAMP(6)", "DATETIME(6)", "'1969-12-31 23:59:59.123456'"],
        ["TIMESTAMP(0)", "TIMESTAMP(0)", "DATETIME", "'2024-02-29 00:00:00'"],
        ["TIMESTAMP_LTZ(3)", "TIMESTAMPTZ", "TIMESTAMP(3) NULL", "'2024-03-31 12:30:00.5'"],
        ["ARRAY<STRING>", "TEXT[]", "JSON", &format!("ARRAY[{text}, 'NULL', '', CAST(NULL AS STRING)]")],
        ["ARRAY<ARRAY<BYTES>>", "BYTEA[][]", "JSON", "ARRAY[ARRAY[x'01', x'02'], ARRAY[x'03', x'5c']]"],
        ["MAP<INT, DECIMAL(30, 2)>", "JSONB", "TEXT", "MAP[1, 1234567890123456789012345.10]"],
        ["ROW<a BOOLEAN, b ARRAY<DATE>>", "JSON", "JSON", "ROW(FALSE, ARRAY[DATE '2024-01-31'])"],
        ["MULTISET<INT>", "JSONB", "JSON", "(SELECT COLLECT(x) FROM (VALUES (4), (4)) AS v (x))"],
    ];
    let list = |form: &dyn Fn(usize, &[&str; 4]) -> String| {
        Vec::from_iter(types.iter().enumerate().map(|(place, ty)| form(place, ty))).join(", ")
    };
    let own = if database.is_postgres { 1 } else { 2 };
    database.query(&format!(
        "CREATE TABLE types (id INT PRIMARY KEY, {})",
        list(&|place, ty| format!("c{place} {}", ty[own]))
    ));
    let table = database.table(
        "types",
        &format!("id INT PRIMARY KEY NOT ENFORCED, {}", list(&|place, ty| format!("c{place} {}", ty[0]))),
        "",
    );
    let values = list(&|place, ty| format!("CAST({} AS {}) AS c{place}", ty[3], ty[0]));
    let rows = format!(
        "SELECT 1 AS id, {values} UNION ALL SELECT 2, {}",
        list(&|_, ty| format!("CAST(NULL AS {})", ty[0]))
    );
    let run = |sql: &str| {
        Project::new().run(&format!("{table} {sql}"), &["table.local-time-zone=Asia/Shanghai"]).rows()
    };
    run(&format!("INSERT INTO types {rows}"));
    let find = "SELECT types.* FROM (SELECT x, PROCTIME() AS now FROM (VALUES (1), (2)) AS v (x)) AS l
        JOIN types FOR SYSTEM_TIME AS OF l.now ON id = x";
    assert_eq!([run("SELECT * FROM types"), run(find)], [run(&rows), run(&rows)]);
    let instant =
        if database.is_postgres { "EXTRACT(EPOCH FROM c15)::int8" } else { "ROUND(UNIX_TIMESTAMP(c15))" };
    assert_eq!(database.query(&format!("SELECT {instant} FROM types WHERE id = 1")), ["1711859401"]);
}

fn names_and_values_stay_text(database: &Database) {
    let (name, quote) = ("a'b\"c`d,e.f;\n$1 ? :x", if database.is_postgres { "\"" } else { "`" });
    let quoted = |quote: &str| format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2)));
    database.query(&format!("CREATE TABLE {0} ({0} VARCHAR(99) PRIMARY KEY, n BIGINT)", quoted(quote)));
    let table = database.table(
        name,
        &format!("{} STRING PRIMARY KEY NOT ENFORCED, n BIGINT", quoted("`")),
        ", 'sink.buffer-flush.max-rows' = '1'",
    );
    // Each count is a key, which the next one deletes.
    let insert = format!(
        "INSERT INTO {} SELECT {} || CAST(COUNT(*) AS STRING), COUNT(*) FROM numbers",
        quoted("`"),
        literal(HOSTILE)
    );
    Project::new()
        .run(&(numbers(3, 1000) + &table + &insert), &["table.exec.mini-batch.enabled=false"])
        .succeeds();
    assert_eq!(database.query(&format!("SELECT * FROM {}", quoted(quote))), [format!("{HOSTILE}3 3")]);
}

fn a_lookup_finds_each_keys_rows(database: &Database) {
    database.query("CREATE TABLE tags (id BIGINT, tag TEXT); INSERT INTO tags VALUES (1, 'a'), (1, 'b'), (99, 'c'), (500, 'd')");
    let table = database.table(
        "tags",
        "id BIGINT, tag STRING",
        ", 'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '9'",
    );
    let query = "SELECT n, tag FROM (SELECT n, PROCTIME() AS now FROM numbers) AS l JOIN tags FOR SYSTEM_TIME AS OF l.now ON id = n";
    let rows = Project::new().run(&(numbers(150, 1_000_000) + &table + query), &[]).rows();
    assert_eq!(rows, sorted(vec![json!([1, "a"]), json!([1, "b"]), json!([99, "c"])]));
}

/// Inserts the rows at least once and then exactly once, and returns each time's dead letters.
fn refusals(database: &Database, name: &str, columns: &str, rows: &str) -> [Vec<String>; 2] {
    ["at-least-once", "exactly-once"].map(|guarantee| {
        let table = database.table(name, columns, &format!(", 'sink.delivery-guarantee' = '{guarantee}'"));
        let letters = "CREATE TABLE letters (payload STRING) WITH ('connector' = 'filesystem', 'path' = 'letters', 'format' = 'raw');
            SET 'weir.dead-letter.table' = 'letters';";
        let (project, numbers) = (Project::new(), numbers(100, 1_000_000));
        project.run(&format!("{numbers}{table}{letters} INSERT INTO `{name}` {rows}"), &CHECKPOINTS).succeeds();
        project.lines("letters")
    })
}

fn a_refused_row_is_a_dead_letter(database: &Database) {
    database.query("CREATE TABLE checked (n BIGINT CHECK (n % 40 <> 0))");
    assert_eq!(refusals(database, "checked", "n BIGINT", "SELECT n FROM numbers"), [["(40)", "(80)"]; 2]);
    assert_eq!(database.query("SELECT COUNT(*), SUM(n) FROM checked"), ["196 9860"]);
}

fn a_silent_host_leaves_time_for_the_next_and_a_standby_is_passed_over(database: &Database) {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let table = database.table("checked", "n BIGINT", ", 'connection.max-retry-timeout' = '10 s'");
    let script =
        |first: String| table.replace("://", &format!("://{first},")) + "INSERT INTO checked VALUES (1)";
    Project::new().run(&script(silent.local_addr().unwrap().to_string()), &[]).succeeds();
    let set = |state: &str| match database.is_postgres {
        true => {
            format!("BEGIN READ WRITE; ALTER ROLE weir SET default_transaction_read_only = {state}; COMMIT")
        }
        false => format!("SET GLOBAL read_only = {state}"),
    };
    database.query(&set("on"));
    let cause = if database.is_postgres { "does not allow writes" } else { "it is read-only" };
    Project::new().run(&script(database.server.address()), &[]).fails_with(&[cause]);
    database.query(&set("off"));
}

fn a_scan_resumes_after_a_crash(database: &Database) {
    database.query("CREATE TABLE many (n BIGINT PRIMARY KEY, m BIGINT)");
    Project::new()
        .run(
            &(numbers(60_000, 1_000_000)
                + &database.table("many", "n BIGINT, m BIGINT", "")
                + "INSERT INTO many SELECT n, n % 7 FROM numbers"),
            &[],
        )
        .succeeds();
    let parts = ", 'scan.partition.column' = 'n', 'scan.partition.num' = '3', 'scan.partition.lower-bound' = '1', 'scan.partition.upper-bound' = '60000'";
    for (columns, extra) in [
        ("n BIGINT", ""),
        ("n BIGINT PRIMARY KEY NOT ENFORCED", ""),
        ("n BIGINT PRIMARY KEY NOT ENFORCED", parts),
        ("n BIGINT, m BIGINT, PRIMARY KEY (m, n) NOT ENFORCED", parts),
    ] {
        let script = database.table("many", columns, extra) + "SELECT COUNT(*), SUM(n) FROM many";
        let small_rounds = [
            "table.exec.mini-batch.enabled=true",
            "table.exec.mini-batch.size=1000",
            "table.exec.mini-batch.allow-latency=1s",
        ];
        let outcome = Project::new()
            .run(&script, &[&CHECKPOINTS[..], &small_rounds, &["weir.test.restore-at-round=4"]].concat());
        assert_eq!(outcome.says(&["resuming from checkpoint"]).rows(), [json!([60_000, 1_800_030_000])]);
    }
}

fn tls_is_as_strict_as_the_url_says(database: &Database) {
    let run = |host: &str, parameters: &str| {
        let url = format!("{}?{parameters}", database.url().replace("127.0.0.1", host));
        Project::new().run(
            &(database.table("tags", "id BIGINT", "").replace(&database.url(), &url) + "SELECT id FROM tags"),
            &[],
        )
    };
    let trusting = format!(
        "sslmode=verify-full&sslrootcert={}",
        database.server.folder().join("authority.crt").display()
    );
    run("127.0.0.1", "sslmode=require").succeeds();
    run("127.0.0.1", "sslmode=disable").succeeds();
    run("127.0.0.1", &trusting).succeeds();
    run("127.0.0.1", "sslmode=verify-ca").fails_with(&["certificate"]);
    run("localhost", &trusting).fails_with(&["certificate"]);
    let script =
        database.table("tags", "id BIGINT", "").replace("sesame", "wr0ng") + "INSERT INTO tags VALUES (1)";
    assert!(
        !Project::new().run(&script, &[]).fails_with(&["sink `tags`", "password"]).stderr.contains("wr0ng")
    );
}

fn results_are_right_through_kills_and_a_restart(database: &mut Database) {
    const ROWS: u64 = 50_050;
    database.query("CREATE TABLE sums (k BIGINT PRIMARY KEY, v BIGINT); CREATE TABLE sizes (k BIGINT PRIMARY KEY, v BIGINT); CREATE TABLE log (n BIGINT)");
    let keyed = "k BIGINT PRIMARY KEY NOT ENFORCED, v BIGINT";
    let statements = database.table("sums", keyed, "")
        + &database.table("sizes", keyed, "")
        + &database.table("log", "n BIGINT", ", 'sink.delivery-guarantee' = 'exactly-once'")
        + "INSERT INTO sums SELECT n % 100, SUM(n) FROM numbers GROUP BY n % 100;
           INSERT INTO sizes SELECT c, COUNT(*) FROM (SELECT COUNT(*) AS c FROM numbers GROUP BY n % 100) GROUP BY c;
           INSERT INTO log SELECT n FROM numbers";
    let (project, slow) = (Project::new(), numbers(ROWS, 200) + &statements);
    let progress = |database: &Database| database.query("SELECT COUNT(*) FROM log");
    kill_repeatedly(&project, &slow, 5, || progress(database));

    let mut job = project.start(&slow, &CHECKPOINTS);
    let mut advance = |database: &Database| {
        // The first change may be the work of the process before.
        for _ in 0..3 {
            let before = progress(database);
            job.until("progress", |_| progress(database) != before);
        }
    };
    advance(database);
    database.server.kill();
    database.server.start().unwrap();
    advance(database);
    drop(job);

    project.run(&(numbers(ROWS, 1_000_000) + &statements), &CHECKPOINTS).succeeds();
    let sums = (0..100).map(|key| format!("{key} {}", (key..=ROWS).step_by(100).sum::<u64>()));
    assert_eq!(database.query("SELECT * FROM sums ORDER BY k"), Vec::from_iter(sums));
    assert_eq!(database.query("SELECT * FROM sizes ORDER BY k"), ["500 50", "501 50"]);
    assert_eq!(database.query("SELECT COUNT(*), COUNT(DISTINCT n) FROM log"), [format!("{ROWS} {ROWS}")]);
}
