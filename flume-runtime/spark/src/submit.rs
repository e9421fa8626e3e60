//! Finds `spark-submit` and makes its command line.

use std::net::{TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use super::function_offset::THIS_BINARY;
use flume_core::{Error, ErrorKind, Result};
use flume_io::generated::StoreSettings;

const DRIVER_JAR: &[u8] = include_bytes!("java/driver.jar");
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A way to start an application, checked as far as is possible without a JVM.
pub(crate) struct Submission {
    program: PathBuf,
    arguments: Vec<String>,
}

impl Submission {
    pub(crate) fn new(master: Option<&str>, arguments: &[String]) -> Result<Self> {
        let mut arguments = arguments.to_vec();
        if let Some(master) = master {
            check_reachable(master)?;
            arguments.extend(["--master".to_owned(), master.to_owned()]);
        }
        if asks_for_cluster_mode(&arguments) {
            return Err(Error::new(
                ErrorKind::Config,
                "Spark's cluster deploy mode is not supported, because this process is the job's \
                 driver; leave it out, and run this program on a machine that executors can reach",
            ));
        }
        Ok(Self { program: find_spark_submit()?, arguments })
    }

    /// Puts the driver's jar and a copy of this binary in `folder`, which must outlast the command.
    pub(crate) fn command(&self, name: &str, memory: u64, folder: &Path) -> io::Result<Command> {
        let (jar, worker) = (folder.join("flume-driver.jar"), folder.join("flume-worker"));
        fs::write(&jar, DRIVER_JAR)?;
        fs::copy(THIS_BINARY.as_path(), &worker)?;
        let mut command = Command::new(&self.program);
        command.args(["--name", name]).args(&self.arguments);
        command.args(["--deploy-mode", "client", "--class", "flume.Driver"]).args([jar, worker]);
        command.arg(memory.div_ceil(1 << 20).to_string());
        // Spark copies the keys that it inherits into Hadoop's settings, which YARN writes to a file.
        for (name, _) in env::vars_os() {
            if StoreSettings::is_secret(&name.to_string_lossy()) {
                command.env_remove(name);
            }
        }
        Ok(command)
    }
}

fn find_spark_submit() -> Result<PathBuf> {
    let home = env::var_os("SPARK_HOME").map(|home| Path::new(&home).join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = home.into_iter().chain(env::split_paths(&path));
    folders.map(|folder| folder.join("spark-submit")).find(|file| file.is_file()).ok_or_else(|| {
        Error::new(
            ErrorKind::Config,
            "the Spark runner cannot find `spark-submit`: set SPARK_HOME, or put it on PATH \
             (`pip install pyspark` provides one)",
        )
    })
}

fn asks_for_cluster_mode(arguments: &[String]) -> bool {
    let line = arguments.join("=");
    line.contains("--deploy-mode=cluster") || line.contains("spark.submit.deployMode=cluster")
}

/// Spark itself tries a standalone master for a minute before it gives up.
fn check_reachable(master: &str) -> Result<()> {
    let Some(addresses) = master.strip_prefix("spark://") else { return Ok(()) };
    let mut causes = Vec::new();
    for address in addresses.split(',') {
        match connect(address) {
            Ok(()) => return Ok(()),
            Err(cause) => causes.push(cause.to_string()),
        }
    }
    let causes = causes.join("; ");
    Err(Error::new(
        ErrorKind::Cluster,
        format_args!(
            "cannot reach the Spark master {master} ({causes}); start it, or correct \
             FLUME_SPARK_MASTER"
        ),
    ))
}

fn connect(address: &str) -> io::Result<()> {
    let mut outcome = Err(io::ErrorKind::NotFound.into());
    for socket in address.to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&socket, CONNECT_TIMEOUT));
    }
    outcome.map(drop)
}
