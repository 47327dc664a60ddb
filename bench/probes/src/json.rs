//! Both readers take the whole file from the system's cache, on one thread, into the same Arrow columns.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use arrow_schema::{DataType, Fields, Schema};
use weir_io::format::NoPlugins;
use weir_types::source::{Projection, Read, ReaderContext};
use weir_types::{Batch, Field, Options, TableDef, TypeKind};

const RUNS: usize = 3;

pub fn compare(file: &Path) -> Result<()> {
    let (weir, rows) = fastest(|| with_weir(file))?;
    let (arrow, arrow_rows) = fastest(|| with_arrow(file))?;
    ensure!(rows == arrow_rows, "Weir read {rows} rows, and arrow-json {arrow_rows}");
    let [weir_ns, arrow_ns] = [weir, arrow].map(|seconds| seconds * 1e9 / rows as f64);
    println!(
        "json             weir {weir_ns:.0} ns/row | arrow-json {arrow_ns:.0} ns/row | {:.1}x",
        arrow / weir
    );
    Ok(())
}

/// Seconds and rows.
fn fastest(read: impl Fn() -> Result<usize>) -> Result<(f64, usize)> {
    (0..RUNS).try_fold((f64::MAX, 0), |(best, _), _| {
        let (started, rows) = (Instant::now(), read()?);
        Ok((best.min(started.elapsed().as_secs_f64()), rows))
    })
}

fn fields() -> Vec<Field> {
    let field = |name: &str, kind: TypeKind| Field::new(name, kind.nullable());
    let texts = TypeKind::array(TypeKind::STRING.nullable());
    let data = [
        field("user_id", TypeKind::STRING),
        field("country", TypeKind::STRING),
        field("interests", texts.clone()),
        field("peer_interests", texts),
    ];
    vec![
        field("event_time", TypeKind::Timestamp(3)),
        field("event_type", TypeKind::STRING),
        field("data", TypeKind::row(data)),
    ]
}

fn with_arrow(file: &Path) -> Result<usize> {
    fn named(fields: &[Field]) -> Fields {
        let ty = |kind: &TypeKind| {
            if let TypeKind::Row(inner) = kind { DataType::Struct(named(inner)) } else { kind.arrow() }
        };
        fields.iter().map(|field| arrow_schema::Field::new(&field.name, ty(&field.ty.kind), true)).collect()
    }
    // Its default batches suit it better than larger ones.
    let builder = arrow_json::ReaderBuilder::new(Arc::new(Schema::new(named(&fields()))));
    let mut batches = builder.build(BufReader::with_capacity(1 << 17, File::open(file)?))?;
    batches.try_fold(0, |rows, batch| Ok(rows + batch?.num_rows()))
}

fn with_weir(file: &Path) -> Result<usize> {
    let options = Options::from_iter([
        ("connector", "filesystem"),
        ("format", "json"),
        ("path", &file.to_string_lossy()),
    ]);
    let table = TableDef { columns: fields(), options, ..TableDef::default() };
    let projection = Projection { columns: fields(), metadata: Vec::new(), old_rows: false, pushdown: None };
    let context = ReaderContext {
        worker: 0,
        workers: 1,
        projection,
        restored: None,
        commits: false,
        waker: Waker::noop().clone(),
    };
    let mut reader =
        weir_io::connector(&table, &NoPlugins)?.source.context("files are no source")??.open(context)?;
    while reader.discover()?.new_splits.is_empty() {}
    let mut rows = 0;
    loop {
        match reader.read(0, Batch::TARGET_ROWS)? {
            Read::Records { batch, .. } => rows += batch.len(),
            Read::Behind | Read::CaughtUp => _ = reader.discover()?,
            Read::Finished => return Ok(rows),
        }
    }
}
