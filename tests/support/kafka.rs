use std::path::PathBuf;
use std::time::Duration;

use rdkafka::admin::{
    AdminClient, AdminOptions, NewPartitions, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::Value;

use super::eventually;

const TIMEOUT: Duration = Duration::from_secs(60);

/// The address of the broker that all tests share.
pub fn broker() -> String {
    std::env::var(xtask::checks::KAFKA_VARIABLE)
        .expect("run the tests with `cargo xtask test`, which starts Kafka")
}

pub struct Topic {
    pub broker: String,
    pub name: String,
    partitions: i32,
}

impl Topic {
    pub fn create(name: &str, partitions: i32) -> Self {
        Self::create_on(broker(), name, partitions, &[])
    }

    pub fn create_on(broker: String, name: &str, partitions: i32, settings: &[(&str, &str)]) -> Self {
        let topic = Self { broker, name: name.to_owned(), partitions };
        let admin: AdminClient<_> = topic.config().create().unwrap();
        let new = NewTopic {
            config: settings.to_vec(),
            ..NewTopic::new(name, partitions, TopicReplication::Fixed(1))
        };
        futures::executor::block_on(admin.create_topics([&new], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
        eventually("the topic's leaders", || {
            (0..partitions).all(|number| admin.inner().fetch_watermarks(name, number, TIMEOUT).is_ok())
        });
        topic
    }

    pub fn grow(&mut self, partitions: i32) {
        let (admin, new): (AdminClient<_>, _) =
            (self.config().create().unwrap(), NewPartitions::new(&self.name, partitions as usize));
        futures::executor::block_on(admin.create_partitions([&new], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
        self.partitions = partitions;
    }

    /// Deletes the first partition's records before an offset, as retention would.
    pub fn expire(&self, before: i64) {
        let (admin, mut offsets): (AdminClient<_>, _) =
            (self.config().create().unwrap(), TopicPartitionList::new());
        offsets.add_partition_offset(&self.name, 0, Offset::Offset(before)).unwrap();
        futures::executor::block_on(admin.delete_records(&offsets, &AdminOptions::new())).unwrap();
    }

    /// A group's offset in the first partition.
    pub fn committed(&self, group: &str) -> Offset {
        let (consumer, mut list): (BaseConsumer, _) =
            (self.config().set("group.id", group).create().unwrap(), TopicPartitionList::new());
        list.add_partition(&self.name, 0);
        consumer.committed_offsets(list, TIMEOUT).unwrap().elements()[0].offset()
    }

    /// Sets that offset.
    pub fn commit(&self, group: &str, offset: i64) {
        let (consumer, mut list): (BaseConsumer, _) =
            (self.config().set("group.id", group).create().unwrap(), TopicPartitionList::new());
        list.add_partition_offset(&self.name, 0, Offset::Offset(offset)).unwrap();
        eventually("the group's coordinator", || consumer.commit(&list, CommitMode::Sync).is_ok());
    }

    pub fn config(&self) -> ClientConfig {
        ClientConfig::new().set("bootstrap.servers", &self.broker).clone()
    }

    fn broker_setting(&self, name: &str) -> String {
        let (admin, options): (AdminClient<_>, _) = (self.config().create().unwrap(), AdminOptions::new());
        let described = admin.describe_configs([&ResourceSpecifier::Broker(1)], &options);
        let config = futures::executor::block_on(described).unwrap().remove(0).unwrap();
        config.get(name).unwrap().value.clone().unwrap()
    }

    /// [`options`](Self::options) for the broker's listener with this security protocol.
    pub fn options_over(&self, protocol: &str) -> String {
        let (listeners, prefix) = (self.broker_setting("advertised.listeners"), format!("{protocol}://"));
        let address = listeners.split(',').find_map(|listener| listener.strip_prefix(&prefix)).unwrap();
        self.options().replace(&self.broker, address)
            + &format!(", 'properties.security.protocol' = '{protocol}'")
    }

    /// The folder of the broker's [certificates](xtask::certificates).
    pub fn certificates(&self) -> PathBuf {
        PathBuf::from(self.broker_setting("ssl.truststore.location")).parent().unwrap().to_owned()
    }

    /// The broker's file with the first records of the first partition.
    pub fn segment(&self) -> PathBuf {
        self.certificates().join(format!("data/{}-0/{:020}.log", self.name, 0))
    }

    /// The options that name this topic.
    pub fn place(&self) -> String {
        format!("'topic' = '{}', 'properties.bootstrap.servers' = '{}'", self.name, self.broker)
    }

    /// The options of a JSON table on this topic, read from its start.
    pub fn options(&self) -> String {
        format!(
            "'connector' = 'kafka', {},
             'scan.startup.mode' = 'earliest-offset', 'format' = 'json'",
            self.place()
        )
    }

    /// Sends each message to its partition.
    pub fn send(&self, messages: impl IntoIterator<Item = (i32, String)>) {
        let producer: BaseProducer = self
            .config()
            .set("enable.idempotence", "true")
            .set("queue.buffering.max.messages", "0")
            .create()
            .unwrap();
        for (partition, message) in messages {
            producer
                .send(BaseRecord::<(), _>::to(&self.name).partition(partition).payload(&message))
                .unwrap();
        }
        producer.flush(TIMEOUT).unwrap();
    }

    /// Sends keys and values to the first partition.
    pub fn send_keyed<T: AsRef<[u8]>>(&self, messages: impl IntoIterator<Item = (Option<T>, Option<T>)>) {
        let producer: BaseProducer = self.config().set("enable.idempotence", "true").create().unwrap();
        for (key, value) in messages {
            let mut record = BaseRecord::<[u8], [u8]>::to(&self.name).partition(0);
            (record.key, record.payload) = (key.as_ref().map(T::as_ref), value.as_ref().map(T::as_ref));
            producer.send(record).unwrap();
        }
        producer.flush(TIMEOUT).unwrap();
    }

    /// All that a `read_committed` reader can see now.
    pub fn messages(&self) -> Vec<OwnedMessage> {
        let mut config = self.config();
        config
            .set("group.id", "tests")
            .set("enable.auto.commit", "false")
            .set("enable.partition.eof", "true")
            .set("fetch.wait.max.ms", "20");
        let (consumer, mut assignment): (BaseConsumer, _) =
            (config.create().unwrap(), TopicPartitionList::new());
        (0..self.partitions).for_each(|number| {
            assignment.add_partition_offset(&self.name, number, Offset::Beginning).unwrap()
        });
        consumer.assign(&assignment).unwrap();
        let (mut messages, mut ended) = (Vec::new(), std::collections::BTreeSet::new());
        while ended.len() < self.partitions as usize {
            match consumer.poll(TIMEOUT).expect("the broker answers") {
                Ok(message) => messages.push(message.detach()),
                Err(KafkaError::PartitionEOF(partition)) => _ = ended.insert(partition),
                Err(error) => eprintln!("reading {}: {error}", self.name),
            }
        }
        messages
    }

    /// The messages' values as arrays, [`sorted`](super::sorted).
    pub fn rows(&self) -> Vec<Value> {
        let row = |message: &OwnedMessage| {
            serde_json::from_slice::<serde_json::Map<_, _>>(message.payload().unwrap())
                .unwrap()
                .into_values()
                .collect()
        };
        super::sorted(self.messages().iter().map(row).collect())
    }
}
