//! A relay on loopback, which counts round trips and can drop connections or stop carrying anything.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use url::Url;

use super::Site;

#[derive(Default)]
pub struct Network {
    pub silent: AtomicBool,
    /// This many of the first connections carry nothing any more, as after a firewall has forgotten them.
    pub forgotten: AtomicUsize,
    /// Connections that the gateway has not closed.
    pub open: AtomicUsize,
    pub clients: Mutex<Vec<TcpStream>>,
    /// The first packet of each connection.
    pub greetings: Mutex<Vec<Vec<u8>>>,
    /// Each packet with which the gateway has begun a round trip.
    trips: Mutex<Vec<Vec<u8>>>,
    /// A `ROLLBACK` waits for this.
    pub rollback: Mutex<()>,
}

impl Network {
    /// Gives the same site, as it is reached through the relay.
    pub fn before(site: Site) -> (Arc<Self>, Site) {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = Url::parse(&site.url).unwrap().port().unwrap();
        let site = site.through(listener.local_addr().unwrap().port());
        let network = Arc::new(Self::default());
        let shared = Arc::clone(&network);
        thread::spawn(move || {
            for client in listener.incoming() {
                shared.link(client.unwrap(), port);
            }
        });
        (network, site)
    }

    /// How many round trips have begun since this was last asked, without and with those for `ROLLBACK`.
    pub fn round_trips(&self) -> [usize; 2] {
        let trips = std::mem::take(&mut *self.trips.lock().unwrap());
        [
            trips.iter().filter(|packet| !is_rollback(packet)).count(),
            trips.len(),
        ]
    }

    fn link(self: &Arc<Self>, client: TcpStream, port: u16) {
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        self.open.fetch_add(1, SeqCst);
        let mut clients = self.clients.lock().unwrap();
        let place = clients.len();
        clients.push(client.try_clone().unwrap());
        let has_answered = Arc::new(AtomicBool::new(true));
        for (from, to, outward) in [(&client, &server, true), (&server, &client, false)] {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            let (network, has_answered) = (Arc::clone(self), Arc::clone(&has_answered));
            thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                let mut is_first = outward;
                while let Ok(length @ 1..) = from.read(&mut buffer) {
                    let packet = &buffer[..length];
                    if std::mem::take(&mut is_first) {
                        network.greetings.lock().unwrap().push(packet.to_vec());
                    }
                    if has_answered.swap(!outward, SeqCst) && outward {
                        network.trips.lock().unwrap().push(packet.to_vec());
                    }
                    if is_rollback(packet) {
                        drop(network.rollback.lock());
                    }
                    let carries =
                        !network.silent.load(SeqCst) && place >= network.forgotten.load(SeqCst);
                    if carries && to.write_all(packet).is_err() {
                        break;
                    }
                }
                network.open.fetch_sub(outward.into(), SeqCst);
                let _ = to.shutdown(Shutdown::Both);
            });
        }
    }
}

fn is_rollback(packet: &[u8]) -> bool {
    packet.starts_with(b"Q") && packet.ends_with(b"ROLLBACK\0")
}
