//! Files of JSON or CSV. An input's first byte picks the table's options, and the rest is the file.

use std::task::Waker;

use weir_io::format::NoPlugins;
use weir_types::source::{Projection, Read, ReaderContext};
use weir_types::{Field, Result, TableDef, TypeKind};

use crate::{Target, spell};

pub const JSON: Target = Target { run: |input| run(&JSON_TABLES, input), seeds: json_seeds };
pub const CSV: Target = Target { run: |input| run(&CSV_TABLES, input), seeds: csv_seeds };

const JSON_TABLES: [&str; 5] = [
    "format=json",
    "format=json json.ignore-parse-errors=true",
    "format=json json.timestamp-format.standard=ISO-8601 json.fail-on-missing-field=true",
    "format=debezium-json",
    "format=canal-json",
];
const CSV_TABLES: [&str; 5] = [
    "format=csv",
    "format=csv csv.ignore-parse-errors=true csv.allow-comments=true",
    r"format=csv csv.null-literal=nil csv.escape-character=\",
    "format=csv csv.disable-quote-character=true csv.skip-lines=1",
    "format=csv csv.trim-spaces=true csv.empty-string-as-null=true csv.ignore-trailing-unmappable=true",
];

fn json_seeds() -> Vec<Vec<u8>> {
    let row = concat!(
        r#"{"n":-12,"s":"a\u00e9","t":"2024-02-29 23:59:59.5","z":"2024-01-01 00:00:00Z","d":"2024-01-31","#,
        r#""p":1.25,"f":1e3,"b":"YQ==","a":[1,null],"r":{"x":true,"y":"10:00:01"},"m":{"k":[{"x":false}]},"u":[{}]}"#
    );
    let debezium = format!(r#"{{"op":"u","before":{row},"after":{row}}}"#);
    let canal = format!(r#"{{"type":"UPDATE","data":[{row}],"old":[{{"n":1}}]}}"#);
    let files = [row, row, row, &debezium, &canal].map(|line| format!("{line}\n").repeat(3));
    files.iter().zip(0..).map(|(file, table)| [&[table], file.as_bytes()].concat()).collect()
}

fn csv_seeds() -> Vec<Vec<u8>> {
    let row =
        "-12,text,2024-02-29 23:59:59.5,2024-01-01 00:00:00Z,31 Jan 2024,1.25,1e3,YQ==,1;2,true;10:00:01\r\n";
    let file = row.repeat(3) + &row.replace("text", "\"a\"\"b\"");
    (0..CSV_TABLES.len() as u8).map(|table| [&[table], file.as_bytes()].concat()).collect()
}

fn columns(is_json: bool) -> Vec<Field> {
    let field = |(name, kind): (&str, TypeKind)| Field::new(name, kind.nullable());
    let row = TypeKind::row([("x", TypeKind::Boolean), ("y", TypeKind::Time(3))].map(field));
    let map = TypeKind::map(TypeKind::STRING.nullable(), TypeKind::array(row.clone().nullable()).nullable());
    let flat = [
        ("n", TypeKind::Int),
        ("s", TypeKind::STRING),
        ("t", TypeKind::Timestamp(3)),
        ("z", TypeKind::TimestampLtz(9)),
        ("d", TypeKind::Date),
        ("p", TypeKind::Decimal { precision: 10, scale: 2 }),
        ("f", TypeKind::Double),
        ("b", TypeKind::BYTES),
        ("a", TypeKind::array(TypeKind::BigInt.nullable())),
        ("r", row),
    ];
    flat.into_iter().chain(is_json.then_some(("m", map))).map(field).collect()
}

/// The size of a batch decides which records take the fast way, and must change nothing.
fn run(tables: &[&str], input: &[u8]) -> Result<()> {
    let (Some((choice, text)), file) = (input.split_first(), tempfile::NamedTempFile::new().unwrap()) else {
        return Ok(());
    };
    std::fs::write(&file, text).unwrap();
    let given = tables[usize::from(*choice) % tables.len()];
    let pairs = given.split(' ').map(|pair| pair.split_once('=').unwrap());
    let options =
        pairs.chain([("connector", "filesystem"), ("path", file.path().to_str().unwrap())]).collect();
    let table = TableDef { columns: columns(given.contains("json")), options, ..TableDef::default() };
    assert_eq!(read(&table, 1)?, read(&table, 1000).unwrap());
    Ok(())
}

/// Each column's values, and then where the bad records are.
fn read(table: &TableDef, batch_size: usize) -> Result<Vec<Vec<Option<String>>>> {
    let projection =
        Projection { columns: table.columns.clone(), metadata: Vec::new(), old_rows: true, pushdown: None };
    let waker = Waker::noop().clone();
    let context = ReaderContext { worker: 0, workers: 1, projection, restored: None, commits: false, waker };
    let mut reader = weir_io::connector(table, &NoPlugins)?.source.unwrap()?.open(context)?;
    let (mut has_split, mut seen) = (false, vec![Vec::new(); table.columns.len() + 1]);
    loop {
        has_split |= !reader.discover()?.new_splits.is_empty();
        match if has_split { reader.read(0, batch_size)? } else { Read::Behind } {
            Read::Records { batch, undecodable } => {
                for ((array, field), values) in batch.columns().iter().zip(&table.columns).zip(&mut seen) {
                    values.extend(spell(array, &field.ty.kind));
                }
                seen[table.columns.len()].extend(undecodable.into_iter().map(|bad| Some(bad.letter.origin)));
            }
            Read::Finished => return Ok(seen),
            Read::Behind | Read::CaughtUp => std::thread::yield_now(),
        }
    }
}
