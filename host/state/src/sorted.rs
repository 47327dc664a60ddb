//! The container for entries that are scanned in order.
//!
//! Where a table's keys start with those that partition it, no scan needs an order among partitions. So a hash table
//! finds the partition, and only its own entries are sorted. Other tables are all one partition.

use std::collections::{BTreeMap, btree_map};
use std::hash::BuildHasher;
use std::ops::Bound;

use hashbrown::HashTable;
use weir_types::state::StateSchema;
use weir_types::{Field, row};

use crate::bytes::Key;
use crate::memory::{Entry, Memory};

/// Up to this many entries, moving them aside for a new one is faster than a tree.
const FEW: usize = 64;

pub struct Sorted {
    partition_fields: Vec<Field>,
    partitions: HashTable<Partition>,
    hasher: foldhash::fast::RandomState,
}

/// It is never empty, so its first entry has its key.
struct Partition {
    hash: u64,
    entries: Entries,
}

enum Entries {
    Few(Vec<(Key, Entry)>),
    Many(BTreeMap<Key, Entry>),
}

impl Partition {
    #[inline]
    fn is(&self, hash: u64, prefix: &[u8]) -> bool {
        let first = || match &self.entries {
            Entries::Few(entries) => entries.first().map(|(key, _)| key),
            Entries::Many(entries) => entries.keys().next(),
        };
        self.hash == hash && (prefix.is_empty() || first().is_some_and(|key| key.starts_with(prefix)))
    }
}

#[inline]
fn search(entries: &[(Key, Entry)], key: &Key) -> Result<usize, usize> {
    entries.binary_search_by(|(other, _)| other.cmp(key))
}

impl Entries {
    fn is_empty(&self) -> bool {
        match self {
            Self::Few(entries) => entries.is_empty(),
            Self::Many(entries) => entries.is_empty(),
        }
    }

    #[inline]
    fn get_or_insert(&mut self, key: Key) -> (&mut Entry, bool) {
        if let Self::Few(entries) = self
            && entries.len() == FEW
        {
            *self = Self::Many(entries.drain(..).collect());
        }
        match self {
            Self::Few(entries) => {
                let found = search(entries, &key);
                if let Err(place) = found {
                    // Doubling would waste more, over millions of small partitions.
                    if entries.len() == entries.capacity() {
                        entries.reserve_exact(if entries.is_empty() { 1 } else { entries.len() / 8 + 2 });
                    }
                    entries.insert(place, (key, Entry::BLANK));
                }
                (&mut entries[found.unwrap_or_else(|place| place)].1, found.is_err())
            }
            Self::Many(entries) => match entries.entry(key) {
                btree_map::Entry::Occupied(place) => (place.into_mut(), false),
                btree_map::Entry::Vacant(place) => (place.insert(Entry::BLANK), true),
            },
        }
    }

    #[inline]
    fn remove(&mut self, key: &Key) -> Option<Entry> {
        match self {
            Self::Few(entries) => {
                let (_, entry) = entries.remove(search(entries, key).ok()?);
                if entries.len() * 4 < entries.capacity() && !entries.is_empty() {
                    entries.shrink_to_fit();
                }
                Some(entry)
            }
            Self::Many(entries) => entries.remove(key),
        }
    }

    #[inline]
    fn range(&self, from: Bound<&[u8]>, to: Bound<&[u8]>) -> Range<'_> {
        let (from, to) = (from.map(Key::new), to.map(Key::new));
        match self {
            Self::Few(entries) => {
                let place = |bound: Bound<Key>, is_end: bool| match bound {
                    Bound::Unbounded => usize::from(is_end) * entries.len(),
                    Bound::Included(key) => {
                        search(entries, &key).map_or_else(|at| at, |at| at + usize::from(is_end))
                    }
                    Bound::Excluded(key) => {
                        search(entries, &key).map_or_else(|at| at, |at| at + usize::from(!is_end))
                    }
                };
                Range::Few(entries[place(from, false)..place(to, true)].iter())
            }
            Self::Many(entries) => Range::Many(entries.range((from, to))),
        }
    }
}

pub(crate) enum Range<'a> {
    Few(std::slice::Iter<'a, (Key, Entry)>),
    Many(btree_map::Range<'a, Key, Entry>),
}

impl<'a> Iterator for Range<'a> {
    type Item = (&'a [u8], &'a Entry);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Few(entries) => entries.next().map(|(key, entry)| (&key[..], entry)),
            Self::Many(entries) => entries.next().map(|(key, entry)| (&key[..], entry)),
        }
    }
}

impl DoubleEndedIterator for Range<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        match self {
            Self::Few(entries) => entries.next_back().map(|(key, entry)| (&key[..], entry)),
            Self::Many(entries) => entries.next_back().map(|(key, entry)| (&key[..], entry)),
        }
    }
}

impl Sorted {
    /// The start of a key that names its partition.
    #[inline]
    pub(crate) fn partition_of<'a>(&self, mut key: &'a [u8]) -> &'a [u8] {
        row::split_off(&self.partition_fields, &mut key)
    }

    #[inline]
    fn locate<'a>(&self, key: &'a [u8]) -> (u64, &'a [u8]) {
        let prefix = self.partition_of(key);
        (self.hasher.hash_one(prefix), prefix)
    }

    /// A range of the entries in the partition of `key`.
    #[inline]
    pub(crate) fn range(&self, key: &[u8], from: Bound<&[u8]>, to: Bound<&[u8]>) -> Range<'_> {
        let (hash, prefix) = self.locate(key);
        let found = self.partitions.find(hash, |partition| partition.is(hash, prefix));
        // A bound that only names the partition needs no search.
        let from = if from == Bound::Included(prefix) { Bound::Unbounded } else { from };
        found.map_or(Range::Few([].iter()), |partition| partition.entries.range(from, to))
    }
}

impl Memory for Sorted {
    /// Tree nodes are about two thirds full, and vectors are fuller.
    const ENTRY_BYTES: usize = 3 * size_of::<(Key, Entry)>() / 2;

    /// A hash table that grows holds its old buckets and twice as many new ones.
    #[inline]
    fn overhead(&self) -> usize {
        self.partitions.len() * 3 * size_of::<Partition>()
    }

    fn new(schema: Option<&StateSchema>) -> Self {
        let leading = schema.filter(|schema| schema.partition.iter().copied().eq(0..schema.partition.len()));
        Self {
            partition_fields: leading
                .map_or(Vec::new(), |schema| schema.keys[..schema.partition.len()].to_vec()),
            partitions: HashTable::new(),
            hasher: Default::default(),
        }
    }

    #[inline]
    fn get_mut(&mut self, key: &[u8]) -> Option<&mut Entry> {
        let ((hash, prefix), key) = (self.locate(key), Key::new(key));
        match &mut self.partitions.find_mut(hash, |partition| partition.is(hash, prefix))?.entries {
            Entries::Few(entries) => search(entries, &key).ok().map(|place| &mut entries[place].1),
            Entries::Many(entries) => entries.get_mut(&key),
        }
    }

    #[inline]
    fn get_or_insert(&mut self, key: &[u8]) -> (&mut Entry, bool) {
        let (hash, prefix) = self.locate(key);
        let place =
            self.partitions.entry(hash, |partition| partition.is(hash, prefix), |partition| partition.hash);
        let partition = place.or_insert_with(|| Partition { hash, entries: Entries::Few(Vec::new()) });
        partition.into_mut().entries.get_or_insert(Key::new(key))
    }

    #[inline]
    fn remove(&mut self, key: &[u8]) -> Option<Entry> {
        let (hash, prefix) = self.locate(key);
        let mut place = self.partitions.find_entry(hash, |partition| partition.is(hash, prefix)).ok()?;
        let removed = place.get_mut().entries.remove(&Key::new(key));
        if place.get().entries.is_empty() {
            place.remove();
        }
        removed
    }

    fn iter(&self) -> impl Iterator<Item = (&[u8], &Entry)> {
        self.partitions
            .iter()
            .flat_map(|partition| partition.entries.range(Bound::Unbounded, Bound::Unbounded))
    }

    #[inline]
    fn hash(&self, key: &[u8]) -> u64 {
        self.locate(key).0
    }

    #[inline]
    fn touch(&self, hash: u64) -> usize {
        match self.partitions.find(hash, |_| true) {
            Some(Partition { entries: Entries::Few(entries), .. }) => entries
                .iter()
                .take(4)
                .map(|(key, entry)| usize::from(key.is_inline()) + entry.written() as usize)
                .sum(),
            _ => 0,
        }
    }

    fn retain(&mut self, mut keep: impl FnMut(&[u8], &Entry) -> bool) {
        self.partitions.retain(|partition| {
            match &mut partition.entries {
                Entries::Few(entries) => {
                    entries.retain(|(key, entry)| keep(key, entry));
                    entries.shrink_to_fit();
                }
                Entries::Many(entries) => entries.retain(|key, entry| keep(key, entry)),
            }
            !partition.entries.is_empty()
        });
    }

    fn shrink(&mut self) {
        self.partitions.shrink_to_fit(|partition| partition.hash);
    }
}
