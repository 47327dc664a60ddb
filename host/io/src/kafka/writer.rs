//! Sends rows to Kafka, and finds those that it refuses.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use weir_types::function::RowError;
use weir_types::sink::{Changelog, ChunkId, Commit, Refused, SinkWriter};
use weir_types::{Batch, Column, Error, Result, row};

use super::reports::{Failures, Reports, Undelivered};
use super::transaction::{Marker, TRANSACTION_TIMEOUT};
use super::{Part, Table, Topics};
use crate::format::Encoder;

/// Past this, a writer waits for all its records, so that it can let go of their rows.
const MAX_UNSETTLED_BYTES: usize = 32 << 20;
/// About what a batch takes beside its rows.
const BATCH_OVERHEAD: usize = 4 << 10;

/// The rows that may still be on their way, for those that must be sent again.
#[derive(Default)]
pub(super) struct Unsettled {
    batches: Vec<Changelog>,
    rows: usize,
    bytes: usize,
}

pub(super) struct Writer {
    pub table: Arc<Table>,
    pub producer: Arc<BaseProducer<Reports>>,
    /// Present for the writer that commits.
    pub marker: Option<Marker>,
    pub batch_size: usize,
    pub unsettled: Unsettled,
    pub topic: Option<String>,
    pub partition: Option<i32>,
    pub key: Option<Box<dyn Encoder>>,
    pub value: Box<dyn Encoder>,
    /// The columns of the topic, the headers and the timestamp, counted from the end.
    pub metadata: [Option<usize>; 3],
}

impl Writer {
    /// Looks at the delivery reports so far. Only a record that can never be delivered is merely refused.
    fn settle(&mut self) -> Result<Vec<Refused>> {
        let (mut in_flight, mut refused) = (i32::MAX, Vec::new());
        while self.producer.in_flight_count() < in_flight {
            in_flight = self.producer.in_flight_count();
            self.producer.poll(Duration::ZERO);
        }
        if !self.producer.context().undelivered.lock().is_empty() {
            let failures = self.await_failures();
            warn_of_suspects(&failures);
            let batches = Vec::from_iter(self.unsettled.batches.drain(..).map(|batch| batch.0));
            self.deliver_the_rest(&Batch::concat(&batches)?, failures, &mut refused)?;
        }
        if self.producer.in_flight_count() == 0 {
            self.unsettled = Unsettled::default();
        }
        Ok(refused)
    }

    /// Sends the suspects again in halves, until the culprits stand alone. A key's later rows go with them, so that
    /// its newest is last.
    fn deliver_the_rest(&self, sent: &Batch, failures: Failures, refused: &mut Vec<Refused>) -> Result<()> {
        failures.outage.map_or(Ok(()), |error| Err(self.table.cluster.failed("deliver a record", error)))?;
        let [culprits, suspects] = [&failures.culprits, &failures.suspects]
            .map(|list| HashSet::<_>::from_iter(list.iter().map(|report| report.row)));
        refused.extend(
            failures
                .culprits
                .into_iter()
                .map(|report| Refused { reason: report.reason(), payload: report.payload }),
        );
        let key_columns =
            Vec::from_iter(self.table.key.iter().flat_map(|key| &key.columns).map(|(index, _)| *index));
        let (keys, mut failed_keys) = (row::Rows::of(&sent.project(&key_columns)), HashSet::new());
        let is_resent = Vec::from_iter(keys.iter().enumerate().map(|(row, key)| {
            failed_keys.extend((suspects.contains(&row) && !key_columns.is_empty()).then_some(key));
            suspects.contains(&row) || (failed_keys.contains(key) && !culprits.contains(&row))
        }));
        halves(&sent.filter(|row| is_resent[row])?).try_for_each(|(_, half)| {
            self.send(&Changelog(half.clone()), 0)?;
            self.deliver_the_rest(&half, self.await_failures(), refused)
        })
    }

    /// Begins a transaction with the rows. If Kafka refuses any, it is aborted, and they are returned.
    fn try_transaction(&self, rows: &Batch) -> Result<Option<Failures>> {
        let (rows, mut is_first) = (Changelog(rows.clone()), true);
        loop {
            self.producer.begin_transaction().map_err(|error| self.cannot_commit(error))?;
            self.send(&rows, 0)?;
            let failures = self.await_failures();
            // One refusal fails the rest of a transaction.
            let is_refused = !failures.culprits.is_empty() || !failures.suspects.is_empty();
            match &failures.outage {
                _ if is_refused => return self.abort_transaction().map(|()| Some(failures)),
                None => return Ok(None),
                // The transaction after a refused one can be purged in the same way, and goes through when it is repeated.
                Some(KafkaError::MessageProduction(RDKafkaErrorCode::PurgeQueue)) if is_first => {
                    self.abort_transaction()?
                }
                Some(error) => return Err(self.cannot_commit(error)),
            }
            is_first = false;
        }
    }

    fn abort_transaction(&self) -> Result<()> {
        self.producer.abort_transaction(TRANSACTION_TIMEOUT).map_err(|error| self.cannot_commit(error))
    }

    fn cannot_commit(&self, cause: impl std::fmt::Display) -> Error {
        self.table.cluster.failed("commit a transaction", cause)
    }

    /// Tries the suspects in halves, in transactions that are all aborted. `places` has each sent row's in its chunk.
    fn find_culprits(&self, sent: &Batch, places: &[usize], failures: Failures) -> Result<Vec<RowError>> {
        let error = |report: &Undelivered| RowError { row: places[report.row], message: report.reason() };
        let mut errors = Vec::from_iter(failures.culprits.iter().map(error));
        let mut rows = Vec::from_iter(failures.suspects.iter().map(|report| report.row as u32));
        rows.sort();
        let places = Vec::from_iter(rows.iter().map(|&row| places[row as usize]));
        for (first, half) in halves(&sent.take(&rows.into())?) {
            match self.try_transaction(&half)? {
                Some(failures) => errors.extend(self.find_culprits(&half, &places[first..], failures)?),
                None => self.abort_transaction()?,
            }
        }
        Ok(errors)
    }

    /// It ends by itself, as every record is delivered or failed within `delivery.timeout.ms`.
    fn await_delivery(&self) {
        while self.producer.flush(Duration::ZERO).is_err() {
            self.producer.poll(Duration::from_millis(1));
        }
    }

    fn await_failures(&self) -> Failures {
        self.await_delivery();
        self.producer.context().take(self.batch_size)
    }

    fn topic_of<'a>(&'a self, named: Option<&'a str>) -> Result<&'a str> {
        let is_allowed = |topic: &&str| match &self.table.topics {
            Topics::Named(names) => names.iter().any(|name| name == topic),
            Topics::Matching(pattern) => pattern.is_match(topic),
        };
        let topic = named.map_or(self.topic.as_deref(), |named| Some(named).filter(is_allowed));
        topic.ok_or_else(|| {
            Error::data(format_args!(
                "a row's topic is {}, which is not one of the table's",
                named.unwrap_or("NULL")
            ))
        })
    }

    /// Reports count the rows from `first`.
    fn send(&self, rows: &Changelog, first: usize) -> Result<()> {
        let columns = Column::all(rows.columns());
        let columns_of =
            |part: &Part| part.columns.iter().map(|(index, _)| columns[*index].clone()).collect::<Vec<_>>();
        let (key_columns, value_columns) =
            (self.table.key.as_ref().map(columns_of).unwrap_or_default(), columns_of(&self.table.value));
        let (mut key, mut value) = (Vec::new(), Vec::new());
        for (row, kind) in rows.kinds().enumerate() {
            let [topic, headers, timestamp] = self
                .metadata
                .map(|place| Some(&columns[columns.len() - place?]).filter(|column| !column.is_null(row)));
            key.clear();
            value.clear();
            let key_encoder = self.key.as_ref().filter(|encoder| !encoder.is_absent(&key_columns, row));
            key_encoder.into_iter().try_for_each(|encoder| encoder.encode(&key_columns, row, &mut key))?;
            let is_tombstone =
                (self.table.upserts && kind.is_retraction()) || self.value.is_absent(&value_columns, row);
            match (is_tombstone, kind.is_retraction()) {
                (true, _) => {}
                (false, true) => self.value.encode_retraction(&value_columns, row, &mut value)?,
                (false, false) => self.value.encode(&value_columns, row, &mut value)?,
            }
            let mut record = BaseRecord::<[u8], [u8], _>::with_opaque_to(
                self.topic_of(topic.map(|topic| topic.str(row)))?,
                first + row,
            );
            record.payload = (!is_tombstone).then_some(&value[..]);
            (record.key, record.partition) = (key_encoder.map(|_| &key[..]), self.partition);
            record.timestamp = timestamp.map(|timestamp| timestamp.timestamp(row).millis());
            record.headers = headers.map(|headers| to_headers(headers, row));
            while let Err((error, unsent)) = self.producer.send(record) {
                // A record that an empty queue has no room for would wait for ever.
                if error.rdkafka_error_code() != Some(RDKafkaErrorCode::QueueFull)
                    || self.producer.in_flight_count() == 0
                {
                    let report = Undelivered { error, row: first + row, payload: value.clone(), bytes: None };
                    self.producer.context().undelivered.lock().push(report);
                    break;
                }
                self.producer.poll(Duration::from_millis(2));
                record = unsent;
            }
        }
        Ok(())
    }
}

impl SinkWriter for Writer {
    fn write(&mut self, rows: &Changelog) -> Result<Vec<Refused>> {
        self.send(rows, self.unsettled.rows)?;
        self.unsettled.batches.push(rows.clone());
        self.unsettled.rows += rows.len();
        self.unsettled.bytes += rows.0.byte_size() + BATCH_OVERHEAD;
        if self.unsettled.bytes > MAX_UNSETTLED_BYTES { self.flush() } else { self.settle() }
    }

    fn idle(&mut self) -> Result<Vec<Refused>> {
        self.settle()
    }

    fn flush(&mut self) -> Result<Vec<Refused>> {
        self.await_delivery();
        self.settle()
    }

    fn commit(&mut self, chunk: &ChunkId, rows: &Changelog, _: &[u8]) -> Result<Commit> {
        if let Some(outcome) = self.marker.as_ref().and_then(|marker| marker.outcome(chunk)) {
            return Ok(outcome);
        }
        if let Some(failures) = self.try_transaction(&rows.0)? {
            warn_of_suspects(&failures);
            let errors = self.find_culprits(&rows.0, &Vec::from_iter(0..rows.len()), failures)?;
            let cause = "Kafka takes its records only in smaller batches; lower 'properties.batch.size'";
            return if errors.is_empty() {
                Err(self.cannot_commit(cause))
            } else {
                Ok(Commit::Refused(errors))
            };
        }
        self.marker
            .iter_mut()
            .try_for_each(|marker| marker.commit(&self.table.cluster, &self.producer, chunk))?;
        Ok(Commit::Done)
    }
}

/// Each with its first row.
fn halves(rows: &Batch) -> impl Iterator<Item = (usize, Batch)> {
    let middle = rows.len() / 2;
    let parts = [0..middle, middle..rows.len()].into_iter().filter(|part| !part.is_empty());
    parts.map(|part| (part.start, rows.slice(part.start, part.len())))
}

/// The search takes a round trip or two for each bad record, so its cause is told at once.
fn warn_of_suspects(failures: &Failures) {
    if let [first, ..] = &failures.suspects[..] {
        log::warn!(
            "Kafka refuses {} records in batches, which are tried in parts: {}",
            failures.suspects.len(),
            first.error
        );
    }
}

/// A map and a list of keys and values have the same form.
fn to_headers(maps: &Column, row: usize) -> OwnedHeaders {
    let (entries, range) = maps.list(row);
    let (keys, values) = (&entries.fields()[0], &entries.fields()[1]);
    range.filter(|&entry| !entries.is_null(entry) && !keys.is_null(entry)).fold(
        OwnedHeaders::new(),
        |headers, entry| {
            headers.insert(Header {
                key: keys.str(entry),
                value: (!values.is_null(entry)).then(|| values.bytes(entry)),
            })
        },
    )
}
