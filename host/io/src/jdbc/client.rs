//! A connection to one table, with calls that block. Statements hold only names: every value is a parameter.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use weir_types::{Error, TypeKind};

use super::Table;
use super::server::Dialect;
use super::values::Cell;
use super::{mysql, postgres};

/// How long the database may be silent. It only keeps a dead connection from holding the job for ever.
pub(super) const PATIENCE: Duration = Duration::from_secs(600);

/// Each value as the database spells it.
pub(super) type Row<'a> = [Option<Cow<'a, [u8]>>];

#[derive(Debug)]
pub(super) struct Failure {
    pub message: String,
    /// Whether the statement would go through with other values.
    pub blames_values: bool,
}

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), blames_values: false }
    }
}

pub(super) async fn within<T, E: Into<Failure>>(
    time: Duration,
    call: impl Future<Output = Result<T, E>>,
) -> Result<T, Failure> {
    let outcome = tokio::time::timeout(time, call).await;
    outcome.map_err(|_| Failure::new(format_args!("no answer within {time:?}")))?.map_err(Into::into)
}

/// What a connection is set up for.
#[derive(Clone, Copy)]
pub(super) struct Purpose {
    pub in_utc: bool,
    pub writes: bool,
    pub skips_standbys: bool,
}

enum Driver {
    Postgres(Box<postgres::Connection>),
    Mysql(mysql_async::Conn),
}

pub(super) struct Client {
    pub table: Arc<Table>,
    /// The table's name and its columns', quoted.
    pub name: String,
    pub columns: Vec<String>,
    /// `None` only while the client is dropped.
    driver: Option<Driver>,
    runtime: Runtime,
}

fn has_instant(ty: &TypeKind) -> bool {
    matches!(ty, TypeKind::TimestampLtz(_)) || ty.item().is_some_and(|item| has_instant(&item.kind))
}

impl Table {
    pub fn failed(&self, failure: Failure) -> Error {
        Error::external(format_args!("cannot use the database at {}: {}", self.server, failure.message))
    }
}

impl Client {
    pub fn for_reading(table: &Arc<Table>) -> Result<Self, Failure> {
        Self::open(table, false)
    }

    pub fn for_writing(table: &Arc<Table>) -> Result<Self, Failure> {
        Self::open(table, true)
    }

    fn open(table: &Arc<Table>, writes: bool) -> Result<Self, Failure> {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Failure::new)?;
        let (server, mut failure) = (&table.server, Failure::new("the URL names no host"));
        let purpose = Purpose {
            // Only then, as the server's zone decides how a column of instants shows to one that is declared without.
            in_utc: table.columns.iter().any(|column| has_instant(&column.ty.kind)),
            writes,
            skips_standbys: writes && server.hosts.len() > 1,
        };
        for host in &server.hosts {
            let connect = async {
                Ok::<_, Failure>(match server.dialect {
                    Dialect::Postgres => {
                        let connection = postgres::Connection::open(server, host, purpose).await?;
                        (connection.names(table).await?, Driver::Postgres(Box::new(connection)))
                    }
                    Dialect::Mysql => {
                        (mysql::names(table), Driver::Mysql(mysql::open(server, host, purpose).await?))
                    }
                })
            };
            // A silent host must leave time for the others.
            match runtime.block_on(within(server.connect_timeout / server.hosts.len() as u32, connect)) {
                Ok(((name, columns), driver)) => {
                    return Ok(Self { table: table.clone(), name, columns, driver: Some(driver), runtime });
                }
                Err(cause) => failure = cause,
            }
        }
        Err(failure)
    }

    pub fn dialect(&self) -> Dialect {
        self.table.server.dialect
    }

    /// Gives a placeholder at each call.
    pub fn placeholders(&self) -> impl FnMut() -> String + use<> {
        let (dialect, mut count) = (self.dialect(), 0);
        move || {
            count += 1;
            if dialect == Dialect::Postgres { format!("${count}") } else { "?".to_owned() }
        }
    }

    /// A condition that some columns equal parameters.
    pub fn equals(&self, columns: &[usize], placeholder: &mut impl FnMut() -> String) -> String {
        Vec::from_iter(columns.iter().map(|&column| format!("{} = {}", self.columns[column], placeholder())))
            .join(" AND ")
    }

    /// A select list: `first`, and then some columns in a form that [`read`](super::values::read) takes.
    pub fn select_list(&self, first: usize, columns: impl IntoIterator<Item = usize>) -> String {
        let cast = if self.dialect() == Dialect::Postgres { "::text" } else { "" };
        let columns = columns.into_iter().map(|column| format!(", {}{cast}", self.columns[column]));
        format!("{first}{cast}{}", String::from_iter(columns))
    }

    /// For a statement without parameters or results.
    pub fn command(&mut self, sql: &str) -> Result<(), Failure> {
        match self.driver.as_mut().ok_or_else(closed)? {
            Driver::Postgres(connection) => self.runtime.block_on(connection.command(sql)),
            Driver::Mysql(connection) => self.runtime.block_on(mysql::command(connection, sql)),
        }
    }

    /// Gives `each` the rows as they arrive, until it returns false. The client is then of no more use.
    pub fn run(
        &mut self,
        sql: &str,
        parameters: &[Cell],
        each: &mut dyn FnMut(&Row) -> bool,
    ) -> Result<(), Failure> {
        let server = &self.table.server;
        match self.driver.as_mut().ok_or_else(closed)? {
            Driver::Postgres(connection) => self.runtime.block_on(connection.run(sql, parameters, each)),
            Driver::Mysql(connection) => {
                self.runtime.block_on(mysql::run(connection, server, sql, parameters, each))
            }
        }
    }

    pub fn execute(&mut self, sql: &str, parameters: &[Cell]) -> Result<(), Failure> {
        self.run(sql, parameters, &mut |_| true)
    }
}

fn closed() -> Failure {
    Failure::new("the connection is closed")
}

/// A server logs each connection that ends without a goodbye, and MySQL may block a host for many.
impl Drop for Client {
    fn drop(&mut self) {
        let (driver, time) = (self.driver.take(), Duration::from_millis(200));
        let _ = self.runtime.block_on(async {
            match driver {
                Some(Driver::Postgres(connection)) => within(time, connection.close()).await,
                Some(Driver::Mysql(connection)) => within(time, connection.disconnect()).await,
                None => Ok(()),
            }
        });
    }
}

/// Cuts rows into runs of `most`, and then of powers of two, so that few statements need preparing.
pub(super) fn runs<T>(mut rows: &[T], most: usize) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let length = if rows.len() >= most { most } else { 1 << rows.len().checked_ilog2()? };
        rows.split_off(..length)
    })
}
