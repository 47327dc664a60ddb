//! The Kafka source's options, and the thread that finds partitions and where to start and stop in them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::metadata::{MetadataPartition, MetadataTopic};
use rdkafka::{Offset, TopicPartitionList};
use weir_types::source::{Positions, ReaderContext, Source, SourceInfo, SourceReader};
use weir_types::{Error, Field, OptionReader, Result, TypeKind};

use super::client::Watcher;
use super::reader::Reader;
use super::{Table, Topics, VALUE_METADATA, common_metadata, retry};

impl ConsumerContext for Watcher {}

#[derive(Clone)]
enum Place {
    Earliest,
    Latest,
    Committed,
    Timestamp(i64),
    /// By partition. One that is not listed starts at its committed offset.
    Offsets(BTreeMap<i32, i64>),
    /// By split, for any number of topics. Each partition that has records must be listed.
    Exact(BTreeMap<String, i64>),
}

#[derive(Clone)]
struct KafkaSource {
    table: Arc<Table>,
    info: SourceInfo,
    start: Place,
    end: Option<Place>,
    discovery_interval: Option<Duration>,
}

/// The inner error is one that matters only if the table is read.
pub(super) fn source(table: &Arc<Table>, options: &OptionReader) -> Result<Result<Arc<dyn Source>>> {
    // A key's newest message may be anywhere in the topic.
    let start = if table.upserts { Some(Place::Earliest) } else { place(options, "scan.startup")? };
    let (start, end) = (start.unwrap_or(Place::Committed), place(options, "scan.bounded")?);
    let lists_offsets =
        [Some(&start), end.as_ref()].iter().any(|place| matches!(place, Some(Place::Offsets(_))));
    if lists_offsets && table.topics.single().is_none() {
        return Err(options.invalid("topic", "'specific-offsets' are those of a single topic"));
    }
    let interval = options.get_or("scan.topic-partition-discovery.interval", Duration::from_secs(300))?;
    let mut metadata = common_metadata();
    let read_only =
        [("partition", TypeKind::Int), ("offset", TypeKind::BigInt), ("timestamp-type", TypeKind::STRING)];
    metadata.extend(read_only.map(|(name, kind)| Field::new(name, kind.not_null())));
    let of_value = table.value.format.metadata().into_iter();
    metadata.extend(of_value.map(|field| Field::new(format!("{VALUE_METADATA}{}", field.name), field.ty)));
    let info = SourceInfo {
        changes: table.changes(),
        bounded: end.is_some(),
        takes_filters: table.value.format.takes_filters() && !table.upserts,
        identity: table.identity(),
        metadata,
        ..SourceInfo::from_options(options)?
    };
    let needs_group =
        [Some(&start), end.as_ref()].into_iter().any(|place| matches!(place, Some(Place::Committed)));
    if needs_group && table.cluster.property("group.id").is_none() {
        let error = options.invalid(
            "properties.group.id",
            "it is needed to start from a group's offsets, which is the default",
        );
        return Ok(
            Err(error.with_help("or set 'scan.startup.mode' to 'earliest-offset' or 'latest-offset'")),
        );
    }
    let discovery_interval = (end.is_none() && !interval.is_zero()).then_some(interval);
    Ok(Ok(Arc::new(KafkaSource { table: table.clone(), info, start, end, discovery_interval })))
}

fn place(options: &OptionReader, prefix: &str) -> Result<Option<Place>> {
    let [mode, millis, offsets] =
        ["mode", "timestamp-millis", "specific-offsets"].map(|name| format!("{prefix}.{name}"));
    options.get::<i64>(&millis)?;
    options.get::<String>(&offsets)?;
    let first = if prefix == "scan.startup" {
        ("earliest-offset", Some(Place::Earliest))
    } else {
        ("unbounded", None)
    };
    let others = [
        ("latest-offset", Place::Latest),
        ("group-offsets", Place::Committed),
        ("timestamp", Place::Timestamp(0)),
        ("specific-offsets", Place::Offsets(BTreeMap::new())),
    ];
    let modes: Vec<_> = [first].into_iter().chain(others.map(|(name, place)| (name, Some(place)))).collect();
    Ok(match options.choice(&mode, &modes)?.flatten() {
        Some(Place::Timestamp(_)) => Some(Place::Timestamp(options.require(&millis)?)),
        Some(Place::Offsets(_)) if options.require::<String>(&offsets)?.trim().starts_with("topic:") => {
            let triple = |text: &String| {
                let (topic, rest) = text.strip_prefix("topic:")?.split_once(",partition:")?;
                let (partition, offset) = rest.split_once(",offset:")?;
                Some((split_name(topic, partition.parse().ok()?), offset.parse().ok()?))
            };
            let triples = options.require::<Vec<String>>(&offsets)?.iter().map(triple).collect::<Option<_>>();
            let malformed = || {
                options
                    .invalid(&offsets, "write 'topic:a,partition:0,offset:42;topic:b,partition:0,offset:7'")
            };
            Some(Place::Exact(triples.ok_or_else(malformed)?))
        }
        Some(Place::Offsets(_)) => {
            let pair = |text: &String| {
                let (partition, offset) = text.strip_prefix("partition:")?.split_once(",offset:")?;
                partition.parse().ok().zip(offset.parse().ok())
            };
            let pairs = options.require::<Vec<String>>(&offsets)?.iter().map(pair).collect::<Option<_>>();
            Some(Place::Offsets(pairs.ok_or_else(|| {
                options.invalid(&offsets, "write 'partition:0,offset:42;partition:1,offset:300'")
            })?))
        }
        other => other,
    })
}

/// A partition that is being fetched into its own queue.
pub(super) struct Partition {
    pub topic: String,
    pub number: i32,
    pub queue: PartitionQueue<Watcher>,
    /// The offset of the next record.
    pub next: i64,
    pub end: Option<i64>,
    /// The partition's own end when it was found.
    pub high: i64,
    pub caught_up: bool,
}

impl Partition {
    /// `NEXT`, or in a bounded read `NEXT..END`.
    pub fn position(&self) -> String {
        self.end.map_or_else(|| self.next.to_string(), |end| format!("{}..{end}", self.next))
    }
}

pub(super) fn parse_position(position: &str) -> Option<(i64, Option<i64>)> {
    match position.split_once("..") {
        Some((next, end)) => Some((next.parse().ok()?, Some(end.parse().ok()?))),
        None => Some((position.parse().ok()?, None)),
    }
}

pub(super) fn split_name(topic: &str, partition: i32) -> String {
    format!("{topic}/{partition}")
}

impl Source for KafkaSource {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn open(&self, context: ReaderContext) -> Result<Box<dyn SourceReader>> {
        let cluster = &self.table.cluster;
        let mut config = cluster.config(&[
            // librdkafka needs a group even to be assigned partitions by hand. Nothing is committed to this one.
            ("group.id", "weir"),
            ("enable.auto.commit", "false"),
            ("isolation.level", "read_uncommitted"),
            ("check.crcs", "true"),
            // Each partition has a queue, and these limits apply to each.
            ("queued.max.messages.kbytes", "8192"),
            ("fetch.queue.backoff.ms", "10"),
            ("fetch.wait.max.ms", "250"),
            ("statistics.interval.ms", "1000"),
        ])?;
        // Any other policy would skip the records of an offset that has expired.
        config.set("auto.offset.reset", "error").set("enable.partition.eof", "true");
        if !context.commits {
            config.set("enable.auto.commit", "false");
        }
        let consumer = Arc::new(
            config
                .create_with_context(cluster.watcher())
                .map_err(|error| cluster.failed("start a consumer", error))?,
        );
        let ((found, partitions), (alive, stopped)) = (unbounded(), bounded(0));
        let (place, restored, waker) =
            ((context.worker, context.workers), context.restored.clone(), context.waker.clone());
        let finder = Finder {
            source: self.clone(),
            consumer: Arc::clone(&consumer),
            place,
            restored,
            waker,
            known: BTreeSet::new(),
        };
        weir_types::thread::spawn("kafka discovery", move || finder.run(&found, &stopped))?;
        Ok(Box::new(Reader::new(
            self.table.clone(),
            &context.projection,
            consumer,
            partitions,
            self.discovery_interval.is_some(),
            context.commits,
            alive,
        )))
    }
}

/// A partition that has no offset is answered with one of the symbolic ones.
fn first_offset(answer: TopicPartitionList) -> Option<i64> {
    answer.elements().iter().find_map(|element| match element.offset() {
        Offset::Offset(offset) => Some(offset),
        _ => None,
    })
}

struct Finder {
    source: KafkaSource,
    consumer: Arc<BaseConsumer<Watcher>>,
    /// This worker's number, and how many there are.
    place: (usize, usize),
    restored: Option<Arc<Positions>>,
    waker: Waker,
    known: BTreeSet<(String, i32)>,
}

impl Finder {
    fn run(mut self, found: &Sender<Result<Vec<Partition>>>, stopped: &Receiver<()>) {
        let (mut first, mut next_look) = (true, Some(Instant::now()));
        loop {
            let mut news = None;
            if next_look.is_some_and(|time| time <= Instant::now()) {
                news = Some(self.look(first));
                next_look = self.source.discovery_interval.map(|interval| Instant::now() + interval);
            }
            // The main queue has only the client's own events, as every partition has its own.
            // A poll that does not wait serves just one of them, and a backlog would be reported for minutes.
            let events = std::iter::from_fn(|| self.consumer.poll(Duration::from_millis(2)))
                .filter_map(Result::err)
                .collect::<Vec<_>>();
            for error in events {
                if matches!(error, KafkaError::MessageConsumptionFatal(_)) {
                    news = Some(Err(self.source.table.cluster.failed("read", error)));
                    first = true;
                } else {
                    rdkafka::ClientContext::error(
                        self.consumer.context().as_ref(),
                        error.clone(),
                        &error.to_string(),
                    );
                }
            }
            match news {
                // The partitions that are known are still being read, and the next look may succeed.
                Some(Err(error)) if !first => log::warn!("{error}"),
                Some(news) => {
                    let _ = found.send(news);
                    self.waker.wake_by_ref();
                }
                None => {}
            }
            first = false;
            if stopped.recv_timeout(Duration::from_millis(200)) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    }

    /// Starts fetching this worker's partitions that are new.
    fn look(&mut self, first: bool) -> Result<Vec<Partition>> {
        let (worker, workers) = self.place;
        let is_own = |(topic, number): &(String, i32)| {
            (xxhash_rust::xxh3::xxh3_64(topic.as_bytes()) as u32 as usize + *number as usize) % workers
                == worker
        };
        let new: Vec<_> = self
            .list()?
            .into_iter()
            .filter(|partition| is_own(partition) && !self.known.contains(partition))
            .collect();
        let partitions = new
            .iter()
            .map(|(topic, number)| self.prepare(topic, *number, first))
            .collect::<Result<Vec<_>>>()?;
        let mut assignment = TopicPartitionList::new();
        let assigned = partitions
            .iter()
            .try_for_each(|p| assignment.add_partition_offset(&p.topic, p.number, Offset::Offset(p.next)));
        assigned
            .and_then(|()| self.consumer.incremental_assign(&assignment))
            .map_err(|error| self.source.table.cluster.failed("fetch", error))?;
        self.known.extend(new);
        Ok(partitions)
    }

    fn list(&self) -> Result<Vec<(String, i32)>> {
        let table = &self.source.table;
        let requests: Vec<_> = match &table.topics {
            Topics::Named(names) => names.iter().map(|name| Some(name.as_str())).collect(),
            Topics::Matching(_) => vec![None],
        };
        let mut partitions = Vec::new();
        for request in requests {
            let (client, poll) = (self.consumer.client(), |time| _ = self.consumer.poll(time));
            let metadata = table.cluster.metadata(client, request, client.context(), poll)?;
            for topic in metadata.topics().iter().filter(|topic| !matches!(&table.topics, Topics::Matching(pattern) if !pattern.is_match(topic.name()))) {
                if let Some(error) = topic.error() {
                    return Err(table.cluster.failed(format_args!("read the topic '{}'", topic.name()), RDKafkaErrorCode::from(error)));
                }
                partitions.extend(topic.partitions().iter().map(|partition| (topic.name().to_owned(), partition.id())));
            }
        }
        Ok(partitions)
    }

    /// The group's offset in the first of these partitions that has one.
    fn committed(&self, topic: &str, numbers: impl IntoIterator<Item = i32>) -> KafkaResult<Option<i64>> {
        let (timeout, mut list) = (4 * self.source.table.cluster.timeout, TopicPartitionList::new());
        numbers.into_iter().for_each(|number| _ = list.add_partition(topic, number));
        retry::ask_offsets(&list, |list| self.consumer.committed_offsets(list, timeout)).map(first_offset)
    }

    /// Whether the group has committed in any of a topic's partitions.
    fn has_commits(&self, topic: &str) -> KafkaResult<bool> {
        let metadata = self.consumer.fetch_metadata(Some(topic), self.source.table.cluster.timeout)?;
        let partitions = metadata.topics().iter().flat_map(MetadataTopic::partitions);
        Ok(self.committed(topic, partitions.map(MetadataPartition::id))?.is_some())
    }

    /// The offset of a partition's first record that is no older than `millis`.
    fn first_since(&self, topic: &str, number: i32, millis: i64) -> KafkaResult<Option<i64>> {
        let (timeout, mut list) = (self.source.table.cluster.timeout, TopicPartitionList::new());
        list.add_partition_offset(topic, number, Offset::Offset(millis))?;
        retry::ask_offsets(&list, |list| self.consumer.offsets_for_times(list, timeout)).map(first_offset)
    }

    fn prepare(&self, topic: &str, number: i32, first: bool) -> Result<Partition> {
        let (name, cluster) = (split_name(topic, number), &self.source.table.cluster);
        let failed = |error: KafkaError| {
            cluster.failed(format_args!("find the offsets of topic '{topic}' partition {number}"), error)
        };
        let (low, high) =
            retry::ask(|| self.consumer.fetch_watermarks(topic, number, cluster.timeout)).map_err(failed)?;
        let committed = || self.committed(topic, [number]).map_err(failed);
        let unlisted =
            || Error::invalid(format_args!("no offset is given for topic '{topic}' partition {number}"));
        let offset_of = |place: &Place| -> Result<Option<i64>> {
            Ok(match place {
                Place::Earliest => Some(low),
                Place::Latest => Some(high),
                Place::Committed => committed()?,
                Place::Timestamp(millis) => {
                    self.first_since(topic, number, *millis).map_err(failed)?.or(Some(high))
                }
                Place::Offsets(offsets) => match offsets.get(&number) {
                    Some(offset) => Some(*offset),
                    None => committed()?.or(Some(low)),
                },
                Place::Exact(offsets) => {
                    Some(offsets.get(&name).copied().or((low == high).then_some(low)).ok_or_else(unlisted)?)
                }
            })
        };
        let uncommitted = || {
            Error::invalid(format_args!(
                "the group has no committed offset for topic '{topic}' partition {number}"
            ))
        };
        let damaged = || Error::integrity(format_args!("the position in {name} is no offset"));
        let restored = self.restored.as_ref().and_then(|positions| positions.get(&name));
        let restored = restored.map(|position| parse_position(position).ok_or_else(damaged)).transpose()?;
        // As in Flink, the property means nothing where the table says where to start.
        let reset =
            cluster.property("auto.offset.reset").filter(|_| matches!(self.source.start, Place::Committed));
        let next = match (restored, reset) {
            (Some((next, _)), _) => next,
            // A partition that has appeared since the job first started has no record to skip.
            _ if !first || self.restored.is_some() => low,
            (_, reset) => match (offset_of(&self.source.start)?, reset) {
                (Some(offset), None | Some("error")) => offset,
                (Some(offset), _) if (low..=high).contains(&offset) => offset,
                (_, Some("earliest")) => low,
                (_, Some("latest")) => high,
                _ => {
                    return Err(uncommitted().with_help(
                        "set 'properties.auto.offset.reset' to 'earliest' or 'latest', or set 'scan.startup.mode'",
                    ));
                }
            },
        };
        let end = match (&self.source.end, restored) {
            (None, _) => None,
            // These ends move, so they stay where the job first found them.
            (Some(Place::Latest | Place::Committed), Some((_, Some(end)))) => Some(end),
            (Some(place), _) => match offset_of(place)? {
                // Flink commits nothing for a partition in which it has seen no record.
                None if self.has_commits(topic).map_err(failed)? => Some(low),
                end => Some(end.ok_or_else(uncommitted)?),
            },
        };
        let next = end.map_or(next, |end| next.min(end));
        if let (Place::Earliest, Some(Place::Committed | Place::Exact(_)), 1..) =
            (&self.source.start, &self.source.end, low)
        {
            log::warn!(
                "the first {low} records of topic '{topic}' partition {number} have expired, and are in no total"
            );
        }
        // Splitting the queue off before the assignment keeps every record out of the main one.
        let mut queue =
            self.consumer.split_partition_queue(topic, number).ok_or_else(|| failed(KafkaError::Canceled))?;
        let waker = self.waker.clone();
        queue.set_nonempty_callback(move || waker.wake_by_ref());
        Ok(Partition { topic: topic.to_owned(), number, queue, next, end, high, caught_up: false })
    }
}
