//! A small HTTP server on loopback, one request a connection.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

pub const JSON: &str = "application/json";

pub struct Incoming {
    /// Without its query. A request to a proxy has the whole URL here.
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

/// Status, content type and body. `None` hangs up.
pub type Reply = Option<(u16, &'static str, String)>;

pub struct Server {
    pub address: SocketAddr,
    alive: Option<Arc<()>>,
}

impl Server {
    pub fn start(respond: impl Fn(&Incoming) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (alive, respond) = (Arc::new(()), Arc::new(respond));
        let (address, owner) = (listener.local_addr().unwrap(), Arc::downgrade(&alive));
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| owner.strong_count() > 0) {
                let respond = respond.clone();
                // An error only means that the client gave up.
                thread::spawn(move || exchange(&stream, &*respond).ok());
            }
        });
        Self { address, alive: Some(alive) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.alive = None;
        let _wake_the_listener = TcpStream::connect(self.address);
    }
}

fn exchange(mut stream: &TcpStream, respond: &dyn Fn(&Incoming) -> Reply) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let headers: HashMap<String, String> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.into()))
        .collect();
    let mut body =
        vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    while headers.contains_key("transfer-encoding") {
        let mut line = String::new();
        reader.read_line(&mut line)?;
        let size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        reader.by_ref().take(size).read_to_end(&mut body)?;
        reader.read_line(&mut line)?;
        if size == 0 {
            break;
        }
    }
    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
    let Some((status, kind, body)) = respond(&Incoming { path: path.into(), headers, body }) else {
        return Ok(());
    };
    let head =
        format!("content-type: {kind}\r\ncontent-length: {}\r\nconnection: close", body.len());
    stream.write_all(format!("HTTP/1.1 {status} Scripted\r\n{head}\r\n\r\n{body}").as_bytes())
}
