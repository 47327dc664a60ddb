//! The sink. A batch is one transaction.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use weir_types::function::RowError;
use weir_types::sink::{
    Accepts, Batching, Changelog, ChunkId, Commit, Delivery, Refused, Sink, SinkInfo, SinkWriter,
    WriterContext,
};
use weir_types::text::describe_row;
use weir_types::{Column, Error, OptionReader, Result, TypeKind, Value, column, row};

use super::Table;
use super::client::{Client, Failure, Row, runs};
use super::server::Dialect;
use super::values::Cell;

const ROWS_PER_BATCH: usize = 1024;
/// Both protocols count a statement's parameters in 16 bits.
const MAX_PARAMETERS: usize = 1 << 15;
/// A deletion is a chain of `OR`.
const KEYS_PER_DELETION: usize = 128;
const PAUSE: Duration = Duration::from_secs(1);
const MARKERS: &str = "CREATE TABLE IF NOT EXISTS weir_markers \
    (lineage VARCHAR(64) PRIMARY KEY, version INT NOT NULL, chunks BIGINT NOT NULL)";

struct JdbcSink {
    table: Arc<Table>,
    info: SinkInfo,
    retries: u64,
}

pub(super) fn sink(table: &Arc<Table>, options: &OptionReader) -> Result<Arc<dyn Sink>> {
    let (accepts, delivery) = match &table.key[..] {
        [] => (Accepts::Inserts, Delivery::AtLeastOnce),
        key => (Accepts::Upserts { key: key.to_vec() }, Delivery::Converging),
    };
    let batching = Batching {
        rows: options.get("sink.buffer-flush.max-rows")?.filter(|rows| *rows > 0).unwrap_or(ROWS_PER_BATCH),
        interval: options.get_or("sink.buffer-flush.interval", Duration::from_secs(1))?,
        ..Batching::CHUNK
    };
    let delivery = Delivery::from_options(options, delivery)?;
    let info = SinkInfo { delivery, batching: Some(batching), ..SinkInfo::new(table.identity(), accepts) };
    Ok(Arc::new(JdbcSink { table: table.clone(), info, retries: options.get_or("sink.max-retries", 3)? }))
}

impl Sink for JdbcSink {
    fn info(&self) -> SinkInfo {
        self.info.clone()
    }

    fn open(&self, context: WriterContext) -> Result<Box<dyn SinkWriter>> {
        let mut writer = Writer { table: self.table.clone(), session: None, retries: self.retries };
        // Writing upserts again in their order ends on the same rows, so only appended rows need a marker.
        let needs_markers = context.lineage.is_some() && self.table.key.is_empty();
        writer.attempt(|session| if needs_markers { session.create_markers() } else { Ok(()) })?;
        Ok(Box::new(writer))
    }
}

struct Writer {
    table: Arc<Table>,
    /// `None` after a failure.
    session: Option<Session>,
    retries: u64,
}

impl Writer {
    fn attempt<T>(&mut self, action: impl FnOnce(&mut Session) -> Result<T, Failure>) -> Result<T> {
        let open = || {
            Client::for_writing(&self.table).map(|client| Session { client, insertion: (0, Arc::default()) })
        };
        let outcome = self
            .session
            .take()
            .map_or_else(open, Ok)
            .and_then(|mut session| action(&mut session).inspect(|_| self.session = Some(session)));
        outcome.map_err(|failure| self.table.failed(failure))
    }
}

impl SinkWriter for Writer {
    fn write(&mut self, rows: &Changelog) -> Result<Vec<Refused>> {
        let (table, mut failures) = (self.table.clone(), 0);
        let changes = Changes::new(&table, rows);
        let errors = loop {
            match self.attempt(|session| session.write(&changes)) {
                Err(error) if failures < self.retries => log::warn!("{error}; the rows are written again"),
                outcome => break outcome?,
            }
            std::thread::sleep(PAUSE * failures as u32);
            failures += 1;
        };
        let describe =
            |row| describe_row(&changes.columns, table.columns.iter().map(|field| &field.ty.kind), row);
        Ok(errors
            .into_iter()
            .map(|error| Refused { payload: describe(error.row).into(), reason: error.message })
            .collect())
    }

    fn commit(&mut self, chunk: &ChunkId, rows: &Changelog, _: &[u8]) -> Result<Commit> {
        let table = self.table.clone();
        self.attempt(|session| session.commit(chunk, &Changes::new(&table, rows)))?
    }
}

/// The last change of each key.
struct Changes<'a> {
    table: &'a Table,
    columns: Vec<Column<'a>>,
    deleted: Vec<usize>,
    inserted: Vec<usize>,
}

impl<'a> Changes<'a> {
    fn new(table: &'a Table, rows: &'a Changelog) -> Self {
        let columns = Column::all(rows.columns());
        let (keys, mut seen) =
            (Vec::from_iter(table.key.iter().map(|&column| columns[column].clone())), HashSet::new());
        let (mut deleted, mut inserted) = (Vec::new(), Vec::new());
        for (index, kind) in Vec::from_iter(rows.kinds()).into_iter().enumerate().rev() {
            let mut key = Vec::new();
            row::encode(&keys, index, &mut key);
            if keys.is_empty() || seen.insert(key) {
                if kind.is_retraction() { &mut deleted } else { &mut inserted }.push(index);
            }
        }
        inserted.reverse();
        Self { table, columns, deleted, inserted }
    }

    fn cells(&self, rows: &[usize], columns: &[usize]) -> Vec<Cell<'_>> {
        let cell = |row, column: usize| Cell {
            column: &self.columns[column],
            row,
            ty: &self.table.columns[column].ty.kind,
        };
        rows.iter().flat_map(|&row| columns.iter().map(move |&column| cell(row, column))).collect()
    }
}

struct Session {
    client: Client,
    /// The last statement, by its rows. Under load it is the same each time.
    insertion: (usize, Arc<str>),
}

type Apply = fn(&mut Session, &Changes, &[usize]) -> Result<(), Failure>;

impl Session {
    fn write(&mut self, changes: &Changes) -> Result<Vec<RowError>, Failure> {
        // A single statement is a transaction by itself.
        if changes.deleted.is_empty() && runs(&changes.inserted, self.rows_per_statement()).count() == 1 {
            match self.insert(changes, &changes.inserted) {
                Err(failure) if failure.blames_values => {}
                outcome => return outcome.map(|()| Vec::new()),
            }
        }
        self.transact(|session| {
            let errors = session.apply(changes)?;
            session.client.command("COMMIT").map(|()| errors)
        })
    }

    /// The outer error is the connection's.
    fn commit(&mut self, chunk: &ChunkId, changes: &Changes) -> Result<Result<Commit>, Failure> {
        self.transact(|session| {
            let earlier = if changes.table.key.is_empty() { session.advance_marker(chunk)? } else { None };
            let errors = if earlier.is_none() { session.apply(changes)? } else { Vec::new() };
            session.client.command(if earlier.is_none() && errors.is_empty() {
                "COMMIT"
            } else {
                "ROLLBACK"
            })?;
            Ok(earlier.unwrap_or(Ok(if errors.is_empty() { Commit::Done } else { Commit::Refused(errors) })))
        })
    }

    /// Begins a transaction, which `work` ends. A deferred constraint fails only the commit, and names no row, so
    /// the second attempt checks each statement.
    fn transact<T>(&mut self, work: impl Fn(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        match self.client.command("BEGIN").and_then(|()| work(self)) {
            Err(failure) if failure.blames_values && self.client.dialect() == Dialect::Postgres => self
                .client
                .command("ROLLBACK; BEGIN; SET CONSTRAINTS ALL IMMEDIATE")
                .and_then(|()| work(self)),
            outcome => outcome,
        }
    }

    /// A user who may not create the table can be given one.
    fn create_markers(&mut self) -> Result<(), Failure> {
        self.client
            .command("SELECT 1 FROM weir_markers WHERE 1 = 0")
            .or_else(|_| self.client.command(MARKERS))
    }

    /// Returns the outcome, unless the chunk is the next. The marker's lock or its key lets one process through.
    fn advance_marker(&mut self, chunk: &ChunkId) -> Result<Option<Result<Commit>>, Failure> {
        let types = [TypeKind::BigInt, TypeKind::STRING];
        let values = [Value::Int(chunk.sequence as i64), Value::String(chunk.lineage.clone())];
        let arrays = types.iter().zip(&values).map(|(ty, value)| column::from_values(ty, [value]));
        let arrays = arrays.collect::<Result<Vec<_>>>().map_err(Failure::new)?;
        let columns = Column::all(&arrays);
        let cells =
            Vec::from_iter(columns.iter().zip(&types).map(|(column, ty)| Cell { column, row: 0, ty }));
        let mut placeholder = self.client.placeholders();
        let [first, second] = [placeholder(), placeholder()];

        let mut marker = None;
        let select = format!(
            "SELECT CONCAT(version, ' ', chunks) FROM weir_markers WHERE lineage = {first} FOR UPDATE"
        );
        self.client.run(&select, &cells[1..], &mut |row: &Row| {
            marker = row[0].as_deref().map(|text| String::from_utf8_lossy(text).into_owned());
            true
        })?;
        let Some(applied) =
            marker.as_deref().unwrap_or("1 0").strip_prefix("1 ").and_then(|count| count.parse::<u64>().ok())
        else {
            return Ok(Some(Err(Error::integrity(
                "its row in weir_markers was written by a newer version of Weir",
            ))));
        };
        if applied >= chunk.sequence {
            return Ok(Some(Ok(Commit::Done)));
        } else if applied + 1 < chunk.sequence {
            let (lineage, known) = (&chunk.lineage, chunk.sequence - 1);
            let reason =
                format!("weir_markers says that {applied} chunks of {lineage} are applied, but {known} were");
            return Ok(Some(Ok(Commit::Unknown(reason))));
        }
        let advance = match marker {
            Some(_) => format!("UPDATE weir_markers SET chunks = {first} WHERE lineage = {second}"),
            None => {
                format!("INSERT INTO weir_markers (version, chunks, lineage) VALUES (1, {first}, {second})")
            }
        };
        self.client.execute(&advance, &cells).map(|()| None)
    }

    /// Applies all that the database takes, within a transaction, and returns the rest.
    fn apply(&mut self, changes: &Changes) -> Result<Vec<RowError>, Failure> {
        let mut errors = Vec::new();
        // Deletions go first: the database may hold two keys equal that differ here, as in their case.
        self.isolate(Self::delete, changes, &changes.deleted, &mut errors)?;
        self.isolate(Self::insert, changes, &changes.inserted, &mut errors)?;
        errors.sort_by_key(|error| error.row);
        Ok(errors)
    }

    /// Halves rows that are refused, until those to blame stand alone.
    fn isolate(
        &mut self,
        apply: Apply,
        changes: &Changes,
        rows: &[usize],
        errors: &mut Vec<RowError>,
    ) -> Result<(), Failure> {
        if rows.is_empty() {
            return Ok(());
        }
        self.client.command("SAVEPOINT weir")?;
        let failure = match apply(self, changes, rows) {
            Ok(()) => return self.client.command("RELEASE SAVEPOINT weir"),
            Err(failure) if failure.blames_values => failure,
            Err(failure) => return Err(failure),
        };
        self.client.command("ROLLBACK TO SAVEPOINT weir")?;
        self.client.command("RELEASE SAVEPOINT weir")?;
        if let [row] = *rows {
            errors.push(RowError { row, message: format!("the database refuses it: {}", failure.message) });
            return Ok(());
        }
        let (first, second) = rows.split_at(rows.len() / 2);
        [first, second].into_iter().try_for_each(|half| self.isolate(apply, changes, half, errors))
    }

    fn delete(&mut self, changes: &Changes, rows: &[usize]) -> Result<(), Failure> {
        let (client, key) = (&mut self.client, &changes.table.key);
        runs(rows, KEYS_PER_DELETION).try_for_each(|run| {
            let mut placeholder = client.placeholders();
            let conditions =
                Vec::from_iter(run.iter().map(|_| client.equals(key, &mut placeholder))).join(" OR ");
            client
                .execute(&format!("DELETE FROM {} WHERE {conditions}", client.name), &changes.cells(run, key))
        })
    }

    fn rows_per_statement(&self) -> usize {
        (MAX_PARAMETERS / self.client.columns.len().max(1)).clamp(1, ROWS_PER_BATCH)
    }

    fn insert(&mut self, changes: &Changes, rows: &[usize]) -> Result<(), Failure> {
        let columns = Vec::from_iter(0..self.client.columns.len());
        runs(rows, self.rows_per_statement()).try_for_each(|run| {
            if self.insertion.0 != run.len() {
                self.insertion = (run.len(), insertion(&self.client, run.len()).into());
            }
            self.client.execute(&self.insertion.1, &changes.cells(run, &columns))
        })
    }
}

fn insertion(client: &Client, rows: usize) -> String {
    let (Client { name, columns, table, .. }, mut placeholder) = (client, client.placeholders());
    let row = |_| format!("({})", Vec::from_iter(columns.iter().map(|_| placeholder())).join(", "));
    let insert = format!(
        "INSERT INTO {name} ({}) VALUES {}",
        columns.join(", "),
        Vec::from_iter((0..rows).map(row)).join(", ")
    );
    let key = Vec::from_iter(table.key.iter().map(|&column| columns[column].as_str())).join(", ");
    let others = columns.iter().enumerate().filter(|(place, _)| !table.key.contains(place));
    let updates = Vec::from_iter(others.map(|(_, column)| format!("{column} = EXCLUDED.{column}")));
    match client.dialect() {
        _ if table.key.is_empty() => insert,
        Dialect::Postgres if updates.is_empty() => format!("{insert} ON CONFLICT ({key}) DO NOTHING"),
        Dialect::Postgres => format!("{insert} ON CONFLICT ({key}) DO UPDATE SET {}", updates.join(", ")),
        Dialect::Mysql => {
            let updates = Vec::from_iter(columns.iter().map(|column| format!("{column} = VALUES({column})")));
            format!("{insert} ON DUPLICATE KEY UPDATE {}", updates.join(", "))
        }
    }
}
