//! Files in and out.

use serde_json::json;

use crate::support::{Project, sorted, tool};

fn table(name: &str, columns: &str, path: &str, format: &str) -> String {
    format!(
        "CREATE TABLE {name} ({columns}) WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = '{format}');\n"
    )
}

#[test]
fn a_bad_record_is_named_by_its_file_line_and_field() {
    let project = Project::new();
    project
        .write("a.json", "{\"r\": {\"n\": 1}}\n\n{\"r\": {\"n\": \"ten\"}}\n")
        .write("a.csv", "\"two\nlines\",1\nb,ten\n");
    let json = table("t", "r ROW<n INT>", "a.json", "json") + "SELECT * FROM t";
    project.run(&json, &[]).fails_with(&["a.json line 3", "field `r.n`", "'ten' is not a valid INT"]);
    let csv = table("t", "s STRING, n INT", "a.csv", "csv") + "SELECT * FROM t";
    project.run(&csv, &[]).fails_with(&["a.csv line 3", "field `n`", "the record is b,ten"]);
    project
        .run(&(table("t", "n INT", "absent", "csv") + "SELECT * FROM t"), &[])
        .fails_with(&["cannot read absent"]);
}

#[test]
fn files_as_people_save_them_give_the_clean_rows() {
    let project = Project::new();
    project.write("a.csv", "\u{feff}1,5\" nail\r\n\r\n2,\"a,\"\"b\"\"\nc\"\r\n3,last");
    project.write("a.json", "\u{feff}{\"n\": 1, \"s\": \"5\\\" nail\"}\r\n \r\n{\"s\": \"a,\\\"b\\\"\\nc\", \"n\": 2}\r\n{\"n\": 3, \"s\": \"last\"}");
    for format in ["csv", "json"] {
        let rows = project
            .run(&(table("t", "n INT, s STRING", &format!("a.{format}"), format) + "SELECT * FROM t"), &[])
            .rows();
        assert_eq!(rows, [json!([1, "5\" nail"]), json!([2, "a,\"b\"\nc"]), json!([3, "last"])]);
    }
}

#[test]
fn a_file_that_would_be_misread_is_refused_with_the_cause_and_the_option() {
    let cases: [(&str, &[u8], &str); _] = [
        ("json", b"{\"n\":1}\r{\"n\":2}\r", "carriage return"),
        ("json", b"[\n{\"n\":1}\n]", "must be on one line"),
        ("json", b"{\"s\":\"caf\xe9\"}", "must be UTF-8"),
        ("csv", b"1,a\r2,b\r", "carriage return"),
        ("csv", b"1\0,\0a\0", "UTF-16"),
        ("csv", b"\x1f\x8b\x08", "must end in .gz"),
        ("csv", b"1;a\n", "'csv.field-delimiter' = ';'"),
        ("csv", b"Sales\n1,a\n", "'csv.skip-lines'"),
        ("csv", b"number,text\n1,a\n", "'csv.skip-lines'"),
        ("csv", b",a\n", "'csv.empty-string-as-null'"),
        ("csv", b"n/a,a\n", "'csv.null-literal'"),
        ("csv", b"\"1,250\",a\n", "as in -1250; for other spellings, declare a STRING"),
        ("json", b"{\"n\":\"n/a\"}", "'json.ignore-parse-errors'"),
        ("json", b"// exported", "'json.ignore-parse-errors'"),
        ("csv", b"1,a,b\n", "'csv.ignore-trailing-unmappable'"),
    ];
    for (format, text, cause) in cases {
        let script = table("t", "n INT, s STRING", "a", format) + "SELECT * FROM t";
        Project::new().write("a", text).run(&script, &[]).fails_with(&["line 1", cause]);
    }
}

#[test]
fn a_header_is_skipped_where_flink_would_fail_and_warned_of_where_it_would_not() {
    let run = |text: &str, columns: &str, options: &str| {
        let script =
            table("t", columns, "a", "csv").replace("');", &format!("'{options});")) + "SELECT * FROM t";
        Project::new().write("a", text).run(&script, &[])
    };
    assert_eq!(run("N, \"s\"\n1,a\n", "n INT, s STRING", "").rows(), [json!([1, "a"])]);
    assert_eq!(
        run("Sales\n\nn,s\n1,a\n", "n INT, s STRING", ", 'csv.skip-lines' = '2'").rows(),
        [json!([1, "a"])]
    );
    assert_eq!(run("s\na\n", "s STRING", ", 'csv.ignore-first-line' = 'true'").rows(), [json!(["a"])]);
    assert_eq!(
        run("s\na\n", "s STRING", "").says(&["'csv.skip-lines'"]).rows(),
        [json!(["a"]), json!(["s"])]
    );
    assert_eq!(run("n,s,\n1,a,\n", "n INT, s STRING", "").rows(), [json!([1, "a"])]);
    assert_eq!(run("1, a\n", "n INT, s STRING", "").says(&["'csv.trim-spaces'"]).rows(), [json!([1, " a"])]);
    run("b,a\n1,2\n", "a STRING, b STRING", "").succeeds().says(&["CSV is read by place"]);
    let lenient = run("1;a\n", "n INT, s STRING", ", 'csv.ignore-parse-errors' = 'true'");
    assert_eq!(lenient.says(&["makes a value NULL", "'csv.field-delimiter'"]).rows(), [json!([null, null])]);
}

#[test]
fn where_flink_changes_a_value_in_silence_there_is_one_warning() {
    let lenient = "json', 'json.ignore-parse-errors' = 'true";
    for (format, record, ty, value, warning) in [
        ("csv", "yes", "BOOLEAN", json!(false), "'yes' is a BOOLEAN false"),
        ("csv", "100", "DECIMAL(2, 0)", json!(null), "'100' is too large"),
        ("csv", "2024-02-30 00:00:00", "TIMESTAMP(0)", json!("2024-02-29 00:00:00"), "does not exist"),
        ("json", r#"{"v":1.9}"#, "INT", json!(1), "1.9 loses its fraction"),
        ("json", r#"{"v":1} {"v":2}"#, "INT", json!(1), r#"ignored, as in Flink: {"v":2}"#),
        (lenient, r#"{"v":"ten"}"#, "INT", json!(null), "makes a value NULL: 'ten'"),
        (lenient, r#"{"v":"2024-01-31T00:00:00"}"#, "TIMESTAMP(0)", json!(null), "timestamp-format.standard"),
    ] {
        let script = table("t", &format!("v {ty}"), "a", format) + "SELECT * FROM t";
        let outcome = Project::new().write("a", format!("{record}\n").repeat(3)).run(&script, &[]);
        assert_eq!(outcome.rows(), vec![json!([value]); 3]);
        assert_eq!(outcome.stderr.matches(warning).count(), 1, "{}", outcome.stderr);
    }
}

#[test]
fn text_after_a_record_is_warned_of_once_its_layout_is_known() {
    let (script, text) = (table("t", "v INT", "a", "json") + "SELECT * FROM t", "{\"v\":1}\n".repeat(9));
    let outcome = Project::new().write("a", format!("{text}{{\"v\":1}} tail\n{text}")).run(&script, &[]);
    assert_eq!(outcome.says(&["ignored, as in Flink: tail"]).rows(), vec![json!([1]); 19]);
}

#[test]
fn a_date_in_another_spelling_is_read_if_it_has_one_meaning() {
    let run = |ty: &str, texts: &[&str], options: &str| {
        let lines = String::from_iter(texts.iter().map(|text| format!("\"{text}\"\n")));
        let table = table("t", &format!("d {ty}"), "a", "csv").replace("');", &format!("'{options});"));
        Project::new().write("a", lines).run(&(table + "SELECT DISTINCT CAST(d AS STRING) FROM t"), &[])
    };
    let dates =
        ["2024/02/01", "2024.2.1", "1 Feb 2024", "01-FEB-2024", "February 1, 2024", "2024-02-01 00:00:00"];
    assert_eq!(run("DATE", &dates, "").rows(), [json!(["2024-02-01"])]);
    let clocks = ["2024-02-01T13:05:00", "2024/2/1 13:05", "Feb 1, 2024 1:05 PM", "2024-02-01 1:05:00.0 pm"];
    assert_eq!(run("TIMESTAMP(0)", &clocks, "").rows(), [json!(["2024-02-01 13:05:00"])]);
    let instants =
        ["1969-12-31T23:05:00.25Z", "1970-01-01T01:05:00.250+02:00", "1969-12-31 18:05:00.25 -0500"];
    assert_eq!(run("TIMESTAMP_LTZ(3)", &instants, "").rows(), [json!(["1969-12-31 23:05:00.250"])]);
    for (ty, text) in [
        ("DATE", "01/02/2024"),
        ("DATE", "13.02.2024"),
        ("DATE", "24/02/01"),
        ("DATE", "1 Feb 24"),
        ("DATE", "2024/02/30"),
        ("DATE", "2024-02-01 13:05"),
        ("TIMESTAMP(0)", "2024-02-01T13:05:00+02:00"),
        ("TIMESTAMP_LTZ(0)", "2024-02-01 13:05:00"),
    ] {
        run(ty, &[text], "").fails_with(&["line 1", text, "reads other patterns"]);
    }
    let as_in_flink = run("DATE", &dates[..1], ", 'csv.ignore-parse-errors' = 'true'");
    assert_eq!(as_in_flink.says(&["makes a value NULL"]).rows(), [json!([null])]);
}

#[test]
fn gzip_is_read_across_blocks_and_a_restore_and_not_if_it_is_cut_short() {
    let (project, rows) = (Project::new(), 300_000_i64);
    project.write("a", String::from_iter((1..=rows).map(|n| format!("{n},some text\n"))));
    tool("gzip".as_ref(), &project.path(""), "a");
    let script = table("t", "n BIGINT, s STRING", "a.gz", "csv") + "SELECT COUNT(*), SUM(n) FROM t";
    assert_eq!(
        project.run(&script, &["weir.test.restore-at-round=4"]).rows(),
        [json!([rows, rows * (rows + 1) / 2])]
    );
    let whole = std::fs::read(project.path("a.gz")).unwrap();
    project.write("a.gz", &whole[..whole.len() / 2]).run(&script, &[]).fails_with(&["cannot read a.gz"]);
}

#[test]
fn a_script_whose_lines_end_in_a_carriage_return_alone_runs() {
    assert_eq!(Project::new().run("-- One.\rSELECT 1;\r", &[]).rows(), [json!([1])]);
}

#[test]
fn records_may_cross_blocks_and_be_longer_than_one() {
    let (project, lengths) = (Project::new(), [700_000, 3_000_000, 5, 900_000]);
    project.write("a.json", lengths.map(|length| format!("{}\n", json!({"s": "x".repeat(length)}))).concat());
    let rows =
        project.run(&(table("t", "s STRING", "a.json", "json") + "SELECT CHAR_LENGTH(s) FROM t"), &[]).rows();
    assert_eq!(rows, sorted(lengths.map(|length| json!([length])).into()));
}

#[test]
fn the_extremes_of_bigint_are_read_exactly() {
    let project = Project::new();
    project.write("a.json", [i64::MIN, i64::MAX].map(|n| format!("{{\"n\": {n}}}\n")).concat());
    let rows = project.run(&(table("t", "n BIGINT", "a.json", "json") + "SELECT * FROM t"), &[]).rows();
    assert_eq!(rows, [json!([i64::MIN]), json!([i64::MAX])]);
}

/// The expected texts are what Flink 2.3 writes for this row.
#[test]
fn sinks_spell_values_as_flink_does() {
    let columns = "d DECIMAL(10, 2), x DOUBLE, s STRING, q STRING, n STRING, b BOOLEAN, t TIMESTAMP(3), a ARRAY<STRING>, bin BYTES";
    let row = "SELECT 100, 1e10, 'a b', 'a,\"b', NULL, TRUE, TIMESTAMP '2024-01-01 10:00:00.120', ARRAY['a', 'b'], x'CAFE';\n";
    let print = format!("CREATE TABLE p ({columns}) WITH ('connector' = 'print');");
    let tables = table("c", columns, "csv", "csv") + &table("j", columns, "json", "json") + &print;
    let project = Project::new();
    let outcome =
        project.run(&format!("{tables} INSERT INTO c {row} INSERT INTO j {row} INSERT INTO p {row}"), &[]);
    let written = |folder| {
        std::fs::read_to_string(project.path(folder).read_dir().unwrap().next().unwrap().unwrap().path())
            .unwrap()
    };
    assert_eq!(
        outcome.succeeds().stdout,
        "+I[100.00, 1.0E10, a b, a,\"b, null, true, 2024-01-01T10:00:00.120, [a, b], [-54, -2]]\n"
    );
    assert_eq!(written("csv"), "1E+2,1.0E10,\"a b\",\"a,\"\"b\",,true,\"2024-01-01 10:00:00.12\",a;b,yv4=\n");
    let json = r#"{"d":1E+2,"x":1.0E10,"s":"a b","q":"a,\"b","n":null,"b":true,"t":"2024-01-01 10:00:00.12","a":["a","b"],"bin":"yv4="}"#;
    assert_eq!(written("json").trim_end(), json);
}

#[test]
fn a_query_waits_for_the_insert_that_it_reads() {
    let tables = crate::support::numbers(1000, 100_000)
        + &table("a", "n BIGINT", "out", "csv")
        + &table("b", "n BIGINT", "./out/", "csv");
    let outcome = Project::new().run(
        &(tables + "INSERT INTO a SELECT * FROM numbers; SELECT SUM(n) FROM b"),
        &["parallelism.default=2"],
    );
    assert_eq!(outcome.rows(), [json!([500_500])]);
}

#[test]
fn raw_gives_every_line_as_it_is() {
    let project = Project::new();
    project.write("text", b"a,\"b\n\n \r\ncaf\xe9").write("numbers", b"\xff\xfe\n\x01\x02\n");
    let read = |column: &str, path: &str, option: &str| {
        project.run(&(table("t", column, path, &format!("raw{option}")) + "SELECT * FROM t"), &[])
    };
    let texts = |last: &str| sorted(["a,\"b", "", " ", last].map(|line| json!([line])).into());
    assert_eq!(read("s STRING", "text", "").rows(), texts("caf\u{fffd}"));
    assert_eq!(read("s STRING", "text", "', 'raw.charset' = 'ISO-8859-1").rows(), texts("café"));
    assert_eq!(read("n SMALLINT", "numbers", "").rows(), [json!([-2]), json!([258])]);
    let little = "', 'raw.endianness' = 'little-endian";
    assert_eq!(read("n SMALLINT", "numbers", little).rows(), [json!([-257]), json!([513])]);
    read("n INT", "numbers", "").fails_with(&["numbers line 1", "it has 2 bytes, and INT takes 4"]);
    read("a INT, b INT", "numbers", "").fails_with(&["one column, not 2"]);
    read("d DATE", "numbers", "").fails_with(&["cannot hold `d`"]);
}

#[test]
fn raw_writes_the_bytes_of_a_value() {
    let cases: [(_, _, _, &[u8]); 4] = [
        ("STRING", "'é€'", "', 'raw.charset' = 'UTF-16", b"\xfe\xff\x00\xe9\x20\xac\n"),
        ("INT", "-2", "", b"\xff\xff\xff\xfe\n"),
        ("FLOAT", "1.5", "', 'raw.endianness' = 'little-endian", b"\x00\x00\xc0\x3f\n"),
        ("BOOLEAN", "TRUE", "", b"\x01\n"),
    ];
    for (ty, value, option, bytes) in cases {
        let (project, table) =
            (Project::new(), table("t", &format!("v {ty}"), "out", &format!("raw{option}")));
        let script = format!("{table} INSERT INTO t VALUES ({value}); SELECT v = {value} FROM t");
        assert_eq!(project.run(&script, &[]).rows(), [json!([true])]);
        let file = project.path("out").read_dir().unwrap().next().unwrap().unwrap().path();
        assert_eq!(std::fs::read(file).unwrap(), bytes);
    }
}

#[test]
fn lines_of_any_length_are_read_whole_and_counted_across_blocks() {
    let mut rng = fastrand::Rng::with_seed(6);
    let mut lengths = Vec::from_iter((0..60_000).map(|_| rng.usize(1..100)));
    (lengths[20_000], lengths[20_001], lengths[40_000]) = (200_000, 1_000_000, 3_000_000);
    let sums = json!([lengths.len(), lengths.iter().sum::<usize>()]);
    for (format, before, after) in [("csv", "1,", "\r\n"), ("json", r#"{"n":1,"s":""#, "\"}\n")] {
        let text =
            String::from_iter(lengths.iter().map(|&length| format!("{before}{}{after}", "x".repeat(length))));
        let script = format!(
            "CREATE TABLE t (n INT, s STRING) WITH ('connector' = 'filesystem', 'path' = 't', 'format' = '{format}');
             SELECT SUM(n), SUM(CHAR_LENGTH(s)) FROM t"
        );
        let project = Project::new();
        assert_eq!(project.write("t", text.trim_end()).run(&script, &[]).rows(), std::slice::from_ref(&sums));
        project.write("t", text + "bad").run(&script, &[]).fails_with(&["t line 60001"]);
    }
}
