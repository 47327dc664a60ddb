//! The bounded scan. Each split is one query, whose rows a thread decodes as they arrive.
//!
//! With a primary key, rows come in its order, and a scan resumes after the last key. Without one, it reads its first
//! rows again, and goes on only if they are the same.

use std::sync::Arc;
use std::task::Waker;

use crossbeam_channel::{Receiver, Sender, bounded};
use weir_types::source::{
    Discovery, DiscoveryProgress, Read, ReaderContext, Source, SourceInfo, SourceReader, Undecodable,
};
use weir_types::{
    Batch, Column, ColumnBuilder, DeadLetter, Error, Field, OptionReader, Rejection, Result, TypeKind, Value,
    column,
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Table;
use super::client::{Client, Row};
use super::server::Dialect;
use super::values::{self, Cell};

const MAX_SPLITS: u64 = 10_000;
const BATCH_BYTES: usize = 4 << 20;
const FINISHED: &str = "finished";

#[derive(Clone)]
struct Scan {
    table: Arc<Table>,
    info: SourceInfo,
    splits: Vec<Split>,
}

#[derive(Clone)]
struct Split {
    name: String,
    /// A column, and its first and last value.
    range: Option<(usize, [i64; 2])>,
}

pub(super) fn source(table: &Arc<Table>, options: &OptionReader) -> Result<Arc<dyn Source>> {
    let info = SourceInfo { bounded: true, identity: table.identity(), ..SourceInfo::from_options(options)? };
    Ok(Arc::new(Scan { table: table.clone(), info, splits: splits(table, options)? }))
}

/// As in Flink, rows outside the bounds are not read.
fn splits(table: &Table, options: &OptionReader) -> Result<Vec<Split>> {
    let keys = [
        "scan.partition.column",
        "scan.partition.num",
        "scan.partition.lower-bound",
        "scan.partition.upper-bound",
    ];
    options.get::<String>(keys[0])?;
    keys[1..].iter().try_for_each(|key| options.get::<i64>(key).map(drop))?;
    if !keys.iter().any(|key| options.has(key)) {
        return Ok(vec![Split { name: "table".to_owned(), range: None }]);
    }
    let (name, count): (String, u64) = (options.require(keys[0])?, options.require(keys[1])?);
    let (lower, upper): (i64, i64) = (options.require(keys[2])?, options.require(keys[3])?);
    let column = table.columns.iter().position(|field| {
        field.name == name && field.ty.kind.as_decimal().is_some_and(|(_, scale)| scale == 0)
    });
    let column = column.ok_or_else(|| options.invalid(keys[0], "it must name a column of whole numbers"))?;
    if !(1..=MAX_SPLITS).contains(&count) {
        return Err(options.invalid(keys[1], format_args!("it must be from 1 to {MAX_SPLITS}")));
    } else if lower > upper {
        return Err(options.invalid(keys[2], "it is above the upper bound"));
    }
    let start = |number: u64| {
        i128::from(lower)
            + (i128::from(upper) - i128::from(lower) + 1) * i128::from(number) / i128::from(count)
    };
    let ranges =
        (0..count).map(|number| (start(number), start(number + 1) - 1)).filter(|(first, last)| first <= last);
    Ok(ranges
        .map(|(first, last)| Split {
            name: format!("{name} {first} to {last}"),
            range: Some((column, [first as i64, last as i64])),
        })
        .collect())
}

impl Source for Scan {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn open(&self, context: ReaderContext) -> Result<Box<dyn SourceReader>> {
        let restored = context.restored.unwrap_or_default();
        if let Some(other) =
            restored.keys().find(|name| !self.splits.iter().any(|split| split.name == **name))
        {
            return Err(Error::integrity(format_args!(
                "the scan of {} was split otherwise, with a part '{other}'",
                self.info.identity
            ))
            .with_help("put its 'scan.partition' options back, or start over with --fresh"));
        }
        let splits: Vec<_> =
            self.splits.iter().skip(context.worker).step_by(context.workers).cloned().collect();
        let positions: Vec<_> =
            splits.iter().map(|split| restored.get(&split.name).cloned().unwrap_or_default()).collect();
        let (names, (sender, pages)) = (splits.iter().map(|split| split.name.clone()).collect(), bounded(2));
        let fetcher = Fetcher {
            table: self.table.clone(),
            wanted: context.projection.columns,
            sender,
            waker: context.waker,
        };
        let work = Vec::from_iter(splits.into_iter().zip(positions.clone()).enumerate());
        weir_types::thread::spawn("jdbc", move || {
            let mut unfinished = work.iter().filter(|(_, (_, position))| position != FINISHED);
            if let Err(error) =
                unfinished.try_for_each(|(index, (split, position))| fetcher.fetch(*index, split, position))
            {
                fetcher.send(Err(error));
            }
        })?;
        Ok(Box::new(Reader {
            identity: self.info.identity.clone(),
            undiscovered: names,
            positions,
            pages,
            next: None,
        }))
    }
}

struct Page {
    split: usize,
    batch: Batch,
    undecodable: Vec<Undecodable>,
    position: String,
}

struct Reader {
    identity: String,
    undiscovered: Vec<String>,
    positions: Vec<String>,
    pages: Receiver<Result<Page>>,
    next: Option<Page>,
}

impl SourceReader for Reader {
    fn discover(&mut self) -> Result<Discovery> {
        Ok(Discovery {
            new_splits: std::mem::take(&mut self.undiscovered),
            progress: DiscoveryProgress::Complete,
        })
    }

    fn read(&mut self, split: usize, _: usize) -> Result<Read> {
        if self.next.is_none() {
            self.next = self.pages.try_recv().ok().transpose()?;
        }
        let Some(Page { batch, undecodable, position, .. }) = self.next.take_if(|page| page.split == split)
        else {
            return Ok(match self.positions.iter().position(|position| position != FINISHED) {
                _ if self.positions[split] == FINISHED => Read::Finished,
                Some(current) if current == split => Read::Behind,
                // It waits for an earlier split, which must not wait for it in turn.
                _ => Read::CaughtUp,
            });
        };
        self.positions[split] = position;
        Ok(if batch.is_empty() && undecodable.is_empty() {
            Read::Finished
        } else {
            Read::Records { batch, undecodable }
        })
    }

    fn origin(&self, _: usize, _: usize) -> String {
        self.identity.clone()
    }

    fn position(&self, split: usize) -> String {
        self.positions[split].clone()
    }
}

struct Fetcher {
    table: Arc<Table>,
    wanted: Vec<Field>,
    sender: Sender<Result<Page>>,
    waker: Waker,
}

/// The rows of a page so far.
struct Rows {
    columns: Vec<ColumnBuilder>,
    len: usize,
    bytes: usize,
    undecodable: Vec<Undecodable>,
}

impl Fetcher {
    /// Returns false once the reader is gone.
    fn send(&self, page: Result<Page>) -> bool {
        let is_wanted = self.sender.send(page).is_ok();
        self.waker.wake_by_ref();
        is_wanted
    }

    fn send_rows(&self, split: usize, rows: &mut Rows, position: String) -> bool {
        let (len, undecodable) = (std::mem::take(&mut rows.len), std::mem::take(&mut rows.undecodable));
        rows.bytes = 0;
        let columns = ColumnBuilder::finish_all(&mut rows.columns);
        self.send(columns.map(|columns| Page {
            split,
            batch: Batch::new(columns, len),
            undecodable,
            position,
        }))
    }

    fn fetch(&self, index: usize, split: &Split, position: &str) -> Result<()> {
        let table = &self.table;
        let changed = || {
            Error::integrity(format_args!(
                "{} cannot be read on from where the job stopped, as its rows or columns have changed",
                table.identity()
            ))
            .with_help("start over with --fresh; with a PRIMARY KEY, a scan resumes after its last key")
        };
        let mut client = Client::for_reading(table).map_err(|failure| table.failed(failure))?;
        let mut parameters = Vec::from_iter(split.range.iter().flat_map(|(_, ends)| {
            ends.map(|end| (&TypeKind::BigInt, column::from_values(&TypeKind::BigInt, [&Value::Int(end)])))
        }));
        let resumes_at_key = !table.key.is_empty() && !position.is_empty();
        if resumes_at_key {
            let values: Vec<_> = position.strip_prefix("after ").ok_or_else(changed)?.split(' ').collect();
            for (&column, digits) in table.key.iter().zip(&values).filter(|_| values.len() == table.key.len())
            {
                let ty = &table.columns[column].ty.kind;
                let (mut value, text) = (ColumnBuilder::new(ty), hex::decode(digits).map_err(|_| changed())?);
                values::read(Some(&text), ty, table.server.dialect, &mut value).map_err(|_| changed())?;
                parameters.push((ty, value.finish()));
            }
            if table.server.dialect == Dialect::Mysql {
                let key = parameters.split_off(2 * split.range.iter().len());
                parameters.extend((0..key.len()).flat_map(|last| key[..=last].to_vec()));
            }
        }
        let (types, arrays): (Vec<_>, Vec<_>) = parameters.into_iter().unzip();
        let arrays = arrays.into_iter().collect::<Result<Vec<_>>>()?;
        let columns = Column::all(&arrays);
        let cells = Vec::from_iter(columns.iter().zip(types).map(|(column, ty)| Cell { column, row: 0, ty }));

        let mut repeated = Some(position).filter(|position| table.key.is_empty() && !position.is_empty());
        let builders = self.wanted.iter().map(|field| ColumnBuilder::new(&field.ty.kind)).collect();
        let mut rows = Rows { columns: builders, len: 0, bytes: 0, undecodable: Vec::new() };
        let (mut count, mut digest, mut is_wanted) = (0u64, 0u64, true);
        let mut each = |row: &Row| {
            let (values, key) = row[1..].split_at(self.wanted.len());
            let hash = values
                .iter()
                .fold(0, |hash, value| xxh3_64_with_seed(value.as_deref().unwrap_or(b"\0"), hash));
            (count, digest) = (count + 1, digest.wrapping_add(hash));
            let position = || match key {
                [] => format!("{count} rows {digest:016x}"),
                key => key.iter().fold("after".to_owned(), |text, value| {
                    text + " " + &hex::encode(value.as_deref().unwrap_or_default())
                }),
            };
            if repeated.is_some() {
                repeated.take_if(|stored| *stored == position());
                return true;
            }
            self.push(values, &mut rows);
            if rows.len + rows.undecodable.len() >= Batch::TARGET_ROWS || rows.bytes >= BATCH_BYTES {
                is_wanted = self.send_rows(index, &mut rows, position());
            }
            is_wanted
        };
        let sql = self.query(&client, split, resumes_at_key);
        client.run(&sql, &cells, &mut each).map_err(|failure| table.failed(failure))?;
        if repeated.is_some() {
            return Err(changed());
        }
        let is_wanted = is_wanted && self.send_rows(index, &mut rows, FINISHED.to_owned());
        if is_wanted { Ok(()) } else { Err(Error::external("the job has ended")) }
    }

    /// It gives a constant, the wanted columns, and the key.
    fn query(&self, client: &Client, split: &Split, resumes_at_key: bool) -> String {
        let (table, mut placeholder) = (&self.table, client.placeholders());
        let wanted = self
            .wanted
            .iter()
            .filter_map(|field| table.columns.iter().position(|own| own.name == field.name));
        let mut sql = format!(
            "SELECT {} FROM {} t WHERE 1 = 1",
            client.select_list(0, wanted.chain(table.key.clone())),
            client.name
        );
        if let Some((column, _)) = split.range {
            sql +=
                &format!(" AND {} BETWEEN {} AND {}", client.columns[column], placeholder(), placeholder());
        }
        // A bare name would order by the text in the select list.
        let key = Vec::from_iter(table.key.iter().map(|&column| format!("t.{}", client.columns[column])))
            .join(", ");
        if resumes_at_key && client.dialect() == Dialect::Mysql {
            // Doris cannot compare rows.
            let beyond = |(place, &column): (usize, &usize)| {
                let equal = table.key[..place]
                    .iter()
                    .map(|&earlier| format!("t.{} = ? AND ", client.columns[earlier]));
                format!("{}t.{} > ?", String::from_iter(equal), client.columns[column])
            };
            sql +=
                &format!(" AND ({})", Vec::from_iter(table.key.iter().enumerate().map(beyond)).join(" OR "));
        } else if resumes_at_key {
            sql += &format!(
                " AND ({key}) > ({})",
                Vec::from_iter(table.key.iter().map(|_| placeholder())).join(", ")
            );
        }
        if key.is_empty() { sql } else { format!("{sql} ORDER BY {key}") }
    }

    fn push(&self, values: &Row, rows: &mut Rows) {
        let mut columns = values.iter().zip(&self.wanted).zip(&mut rows.columns);
        let pushed = columns.try_for_each(|((value, field), out)| {
            rows.bytes += value.as_ref().map_or(0, |value| value.len());
            values::read(value.as_deref(), &field.ty.kind, self.table.server.dialect, out)
                .map_err(|cause| format!("column `{}`: {cause}", field.name))
        });
        let Err(reason) = pushed else { return rows.len += 1 };
        rows.columns.iter_mut().for_each(|column| column.truncate(rows.len));
        let payload =
            Vec::from_iter(values.iter().map(|value| value.as_deref().unwrap_or(b"NULL"))).join(&b", "[..]);
        let letter =
            DeadLetter { rejection: Rejection::Undecodable, origin: self.table.identity(), reason, payload };
        rows.undecodable.push(Undecodable { letter, tolerated: false });
    }
}
