//! Which operators there are, and what the rest of the plan needs to know of each.

use std::ops::Deref;

use serde::{Deserialize, Serialize};
use weir_functions::{Expr, Op};
use weir_types::TableDef;
use weir_types::function::CallSite;
use weir_types::state::StateSchema;

use crate::{Node, Plan, Time};

macro_rules! operators {
    ($($name:ident($kind:ty),)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Operator {
            $($name($kind),)*
        }

        impl Deref for Operator {
            type Target = dyn Properties;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$name(operator) => operator.erased(),)*
                }
            }
        }
    };
}

operators! {
    Source(Box<crate::Source>),
    DeadLetters(crate::DeadLetters),
    Normalize(crate::Normalize),
    Calc(crate::Calc),
    Remember(crate::Remember),
    Lookup(Box<crate::LookupJoin>),
    Unnest(crate::Unnest),
    Union(crate::Union),
    Net(crate::Net),
    AssignWindows(crate::AssignWindows),
    Slice(crate::Slice),
    LocalAggregate(crate::LocalAggregate),
    Distinct(crate::Distinct),
    GroupAggregate(crate::GroupAggregate),
    WindowAggregate(crate::WindowAggregate),
    SessionAggregate(crate::SessionAggregate),
    Settle(crate::Settle),
    AssignSessions(crate::AssignSessions),
    Throttle(crate::Throttle),
    Join(Box<crate::Join>),
    TemporalJoin(crate::TemporalJoin),
    Sort(crate::Sort),
    Rank(crate::Rank),
    KeepFirst(crate::KeepFirst),
    KeepLast(crate::KeepLast),
    Over(crate::Over),
    OverValues(crate::OverValues),
    Pattern(crate::Pattern),
    Changelog(crate::Changelog),
    Sink(Box<crate::Sink>),
}

/// Each operator gives these beside its type.
pub trait Properties {
    /// One line for `weir explain`. It shows no option's value, as that may be a secret.
    fn describe(&self, plan: &Plan, node: &Node) -> String;

    /// It has no default, so that no operator is left out of checkpoints unseen.
    fn state(&self, plan: &Plan, node: &Node) -> State;

    /// Its calls of user functions.
    fn call_sites(&self) -> Vec<&CallSite> {
        Vec::new()
    }

    /// What it reads, searches or writes.
    fn outside_table(&self) -> Option<&TableDef> {
        None
    }

    /// The time that it holds results back for.
    fn awaited_time(&self) -> Option<Time> {
        None
    }

    /// For one that keeps rows, how many columns of each input come before the row.
    fn row_start(&self) -> Option<usize> {
        None
    }

    /// Whether it starts again at the watermark that was stored with its state, and not at its input's.
    fn resumes_watermark(&self) -> bool {
        self.row_start().is_some()
    }

    /// How far its output's watermark is behind its input's, as it may yet give rows that are so old.
    fn watermark_delay(&self) -> i64 {
        0
    }

    /// Whether the retractions that it gives come from its own state or source.
    fn originates_retractions(&self) -> bool {
        false
    }

    /// Whether it finds the row that a retraction means by all its columns.
    fn matches_whole_rows(&self) -> bool {
        false
    }
}

/// A method, since its call sees through the box that some operators are in.
trait Erased: Properties + Sized + 'static {
    fn erased(&self) -> &(dyn Properties + 'static) {
        self
    }
}

impl<T: Properties + 'static> Erased for T {}

/// An operator's tables.
#[derive(Default)]
pub struct State {
    pub essential: Vec<StateSchema>,
    /// These only serve a column or a sink, and so may go when that does.
    pub auxiliary: Vec<StateSchema>,
}

impl State {
    pub(crate) fn essential(tables: impl IntoIterator<Item = StateSchema>) -> Self {
        Self { essential: tables.into_iter().collect(), auxiliary: Vec::new() }
    }

    pub(crate) fn auxiliary(tables: impl IntoIterator<Item = StateSchema>) -> Self {
        Self::default().and_auxiliary(tables)
    }

    pub(crate) fn and_auxiliary(mut self, tables: impl IntoIterator<Item = StateSchema>) -> Self {
        self.auxiliary.extend(tables);
        self
    }
}

pub(crate) fn calls_in<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a CallSite> {
    let mut sites = Vec::new();
    for expr in exprs {
        expr.visit(&mut |part| {
            sites.extend(if let Op::User(site) = &part.op { Some(&**site) } else { None })
        });
    }
    sites
}
