//! Certificates for the servers and clients of the tests.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{run_quietly, tools};

/// Writes `NAME.crt`, `NAME.key`, and both as `NAME.pem`, for `authority` and for the `server` and `client` that it
/// signs. The server's only name is 127.0.0.1.
pub fn create(folder: &Path) -> Result<()> {
    let signed = "-CA authority.crt -CAkey authority.key -addext subjectAltName=IP:127.0.0.1";
    let authority = "-addext basicConstraints=critical,CA:TRUE";
    for (name, arguments) in [("authority", authority), ("server", signed), ("client", signed)] {
        let arguments = format!(
            "req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 \
             -subj /CN={name} -keyout {name}.key -out {name}.crt {arguments}"
        );
        let mut openssl = Command::new(tools::OPENSSL.path()?);
        run_quietly(openssl.current_dir(folder).args(arguments.split(' ')))?;
        let read = |extension| std::fs::read(folder.join(format!("{name}.{extension}")));
        std::fs::write(folder.join(format!("{name}.pem")), [read("key")?, read("crt")?].concat())?;
    }
    Ok(())
}
