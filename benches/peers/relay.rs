//! A relay on loopback that makes a database seem far away.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::Result;

const ROUND_TRIP: Duration = Duration::from_millis(20);

/// Gives the port at which `target` is a round trip away.
pub fn start(target: u16) -> Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || {
                // TCP's own handshake.
                sleep(ROUND_TRIP);
                let server = TcpStream::connect((Ipv4Addr::LOCALHOST, target))?;
                carry(client.try_clone()?, server.try_clone()?)?;
                carry(server, client)
            });
        }
    });
    Ok(port)
}

/// Each piece is delayed from its own arrival, so that many can be on their way.
fn carry(mut from: TcpStream, mut to: TcpStream) -> Result<()> {
    to.set_nodelay(true)?;
    let (sender, pieces) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + ROUND_TRIP / 2, buffer[..length].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, piece) in pieces {
            sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&piece)?;
        }
        to.shutdown(Shutdown::Both)
    });
    Ok(())
}
