//! The marker that makes a Kafka commit idempotent.
//!
//! librdkafka cannot resume a transaction, so each chunk is sent and committed in one. The same transaction sets an
//! offset of a private consumer group to the chunk's number, and that offset tells a later process how far it got.

use std::sync::Arc;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerGroupMetadata};
use rdkafka::producer::{BaseProducer, Producer, ProducerContext};
use rdkafka::{Offset, TopicPartitionList};
use weir_types::sink::{ChunkId, Commit};
use weir_types::{Error, Result};

use super::client::Cluster;
use super::retry;

pub(super) const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(30);
const MARKER_TIMEOUT: Duration = Duration::from_secs(15);
/// The offset's metadata, which is the version of this scheme.
const VERSION: &str = "weir-marker 1";

pub(super) struct Marker {
    id: String,
    group: Arc<ConsumerGroupMetadata>,
    /// The marker is the group's offset in this topic's first partition. Under a pattern, an earlier one may be in another's.
    topic: String,
    committed: u64,
}

impl Marker {
    /// Fences earlier producers with this id, which settles their transactions, and then reads the marker.
    pub fn open<C: ProducerContext>(
        cluster: &Cluster,
        producer: &BaseProducer<C>,
        id: &str,
        topics: &[&str],
    ) -> Result<Self> {
        let failed = |error| cluster.failed("start transactions", error);
        let topic =
            *topics.first().ok_or_else(|| cluster.failed("start transactions", "no topic matches"))?;
        producer.init_transactions(TRANSACTION_TIMEOUT).map_err(failed)?;
        let mut config = cluster.config(&[])?;
        config
            .set("group.id", id)
            .set("enable.auto.commit", "false")
            .set("isolation.level", "read_committed");
        let consumer: BaseConsumer<_> = config.create_with_context(cluster.watcher()).map_err(failed)?;
        cluster.log_in(consumer.context(), |time| _ = consumer.poll(time))?;
        let mut offsets = TopicPartitionList::new();
        topics.iter().for_each(|topic| _ = offsets.add_partition(topic, 0));
        let offsets =
            retry::ask_offsets(&offsets, |list| consumer.committed_offsets(list, TRANSACTION_TIMEOUT))
                .map_err(failed)?;
        let mut committed = 0;
        for marker in offsets.elements() {
            if let Offset::Offset(sequence) = marker.offset() {
                if marker.metadata() != VERSION {
                    return Err(Error::integrity(format_args!(
                        "the offset of the group {id} is no marker that this Weir reads"
                    )));
                }
                committed = committed.max(sequence as u64);
            }
        }
        let group = consumer
            .group_metadata()
            .ok_or_else(|| Error::internal("a consumer with a group has no metadata"))?;
        Ok(Self { id: id.to_owned(), group: Arc::new(group), topic: topic.to_owned(), committed })
    }

    /// The outcome of committing a chunk, unless it is the next one.
    pub fn outcome(&self, chunk: &ChunkId) -> Option<Commit> {
        match chunk.sequence.checked_sub(self.committed + 1) {
            None => Some(Commit::Done),
            Some(0) => None,
            Some(_) => Some(Commit::Unknown(format!(
                "the group {} has lost its offset, which marks the chunks that are committed",
                self.id
            ))),
        }
    }

    /// Commits the open transaction as this chunk.
    pub fn commit<C: ProducerContext + 'static>(
        &mut self,
        cluster: &Cluster,
        producer: &Arc<BaseProducer<C>>,
        chunk: &ChunkId,
    ) -> Result<()> {
        let failed = |error: &dyn std::fmt::Display| cluster.failed("commit a transaction", error);
        let mut offsets = TopicPartitionList::new();
        let mut marker = offsets.add_partition(&self.topic, 0);
        marker.set_offset(Offset::Offset(chunk.sequence as i64)).map_err(|error| failed(&error))?;
        marker.set_metadata(VERSION);
        // While librdkafka waits for the group's coordinator it ignores the timeout, and after a broker's restart it
        // can wait for ever. Such a thread is left behind, with a producer that the next one fences.
        let (sending, group, (answer, outcome)) =
            (producer.clone(), self.group.clone(), crossbeam_channel::bounded(1));
        weir_types::thread::spawn("kafka marker", move || {
            let _ = answer.send(sending.send_offsets_to_transaction(&offsets, &group, MARKER_TIMEOUT));
        })?;
        let sent = outcome
            .recv_timeout(MARKER_TIMEOUT)
            .map_err(|_| failed(&"the group's coordinator does not answer"))?;
        sent.and_then(|()| producer.commit_transaction(TRANSACTION_TIMEOUT))
            .map_err(|error| failed(&error))?;
        self.committed = chunk.sequence;
        Ok(())
    }
}
