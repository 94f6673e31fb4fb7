//! One end of a connection: packets in, packets out.

use std::time::Instant;

use super::Dropped;
use super::receiver::Receiver;
use super::sender::{Part, Sender};
use crate::model::PKey;
use crate::model::traffic::{QpNumbers, Transport};
use crate::wire::roce::{Kind, Packet};

#[derive(Clone, Copy)]
pub struct QpAttributes {
    pub transport: Transport,
    pub mtu: usize,
    pub largest: usize,
    pub pkey: PKey,
    pub qkey: u32,
    pub solicited: bool,
    pub own: QpNumbers,
    pub peer: QpNumbers,
}

pub struct QueuePair {
    attributes: QpAttributes,
    pub sender: Sender,
    pub receiver: Receiver,
    /// The sender of the last datagram.
    pub source_qpn: u32,
}

impl QueuePair {
    pub fn new(attributes: QpAttributes) -> Self {
        let QpAttributes { transport, mtu, largest, own, peer, .. } = attributes;
        let sender = Sender::new(own.psn, mtu, transport.is_reliable(), largest);
        Self { attributes, sender, receiver: Receiver::new(peer.psn, largest), source_qpn: 0 }
    }

    pub fn number(&self) -> u32 {
        self.attributes.own.qpn
    }

    pub fn handle(&mut self, packet: &Packet, now: Instant) -> Result<(), Dropped> {
        let QpAttributes { transport, pkey, qkey: own_qkey, own, .. } = self.attributes;
        match (packet.kind, transport) {
            _ if packet.qpn != own.qpn || !packet.pkey.can_talk_to(pkey) => Err(Dropped::Foreign),
            (Kind::Answer { answer, .. }, Transport::Rc) => {
                self.sender.answered(answer, packet.psn, now)
            }
            (Kind::Send { reliable: true, first, last }, Transport::Rc) => {
                self.receiver.reliable(packet, first, last)
            }
            (Kind::Send { reliable: false, first, last }, Transport::Uc) => {
                self.receiver.unreliable(packet, first, last)
            }
            (Kind::Datagram { qkey, source_qpn, .. }, Transport::Ud) if qkey == own_qkey => {
                self.receiver.unreliable(packet, true, true)?;
                self.source_qpn = source_qpn;
                Ok(())
            }
            _ => Err(Dropped::Foreign),
        }
    }

    /// The next packet to send. Call it until there is none, and again by `sender.timer()`.
    pub fn transmit(&mut self, now: Instant) -> Option<Packet<'_>> {
        let QpAttributes { transport, pkey, qkey, solicited, own, peer, .. } = self.attributes;
        let packet = |kind, psn| Packet {
            kind,
            solicited: false,
            ack_request: false,
            pkey,
            qpn: peer.qpn,
            psn,
            payload: &[],
        };
        if let Some((answer, psn)) = self.receiver.answer.take() {
            return Some(packet(Kind::Answer { answer, messages: self.receiver.messages }, psn));
        }

        let Part { psn, first, last, ack_request, payload } = self.sender.next_part(now)?;
        let kind = match transport {
            Transport::Ud => Kind::Datagram { qkey, source_qpn: own.qpn, immediate: None },
            _ => Kind::Send { reliable: transport.is_reliable(), first, last },
        };
        Some(Packet { solicited: solicited && last, ack_request, payload, ..packet(kind, psn) })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::*;
    use crate::model::WcStatus;
    use crate::wire::payload;
    use crate::wire::roce::UdpEnds;

    /// Percentages of packets that are lost, repeated and delayed, and of the time that the
    /// receiving user is slow.
    #[derive(Clone, Copy, Debug, Default)]
    struct Faults {
        loss: u8,
        repeats: u8,
        delays: u8,
        slowness: u8,
    }

    fn attributes(transport: Transport, own: [u32; 2], peer: [u32; 2]) -> QpAttributes {
        QpAttributes {
            transport,
            mtu: 256,
            largest: 9000,
            pkey: PKey(0xffff),
            qkey: 1,
            solicited: false,
            own: QpNumbers { qpn: own[0], psn: own[1] },
            peer: QpNumbers { qpn: peer[0], psn: peer[1] },
        }
    }

    fn messages(sizes: &[usize]) -> Vec<Vec<u8>> {
        let message = |(&size, number)| {
            let mut message = vec![0; size];
            payload::fill(&mut message, number);
            message
        };
        sizes.iter().zip(0..).map(message).collect()
    }

    /// What the far end received, and how the sender ended. Sequence numbers wrap on the way.
    fn deliver(
        transport: Transport,
        messages: &[Vec<u8>],
        faults: Faults,
        seed: u64,
    ) -> (Vec<Vec<u8>>, Option<WcStatus>) {
        let (near, far) = ([17, 0xff_fff0], [18, 5]);
        let mut ends = [attributes(transport, near, far), attributes(transport, far, near)]
            .map(QueuePair::new);
        let flow =
            UdpEnds { source: "[::1]:1".parse().unwrap(), destination: "[::1]:2".parse().unwrap() };
        let (mut dice, mut now) = (fastrand::Rng::with_seed(seed), Instant::now());
        let mut chance = |percent: u8| dice.u8(..100) < percent;
        let mut unsent = messages.iter();
        let mut received = Vec::new();
        let mut in_flight = Vec::<(usize, Vec<u8>)>::new();
        loop {
            if ends[0].sender.is_idle()
                && let Some(message) = unsent.next()
            {
                ends[0].sender.message.clone_from(message);
                ends[0].sender.start();
            }
            for from in [0, 1] {
                while let Some(packet) = ends[from].transmit(now) {
                    let mut bytes = Vec::new();
                    packet.emit(flow, &mut bytes);
                    let copies =
                        usize::from(!chance(faults.loss)) + usize::from(chance(faults.repeats));
                    in_flight.extend(std::iter::repeat_n((1 - from, bytes), copies));
                }
            }
            in_flight.retain(|(to, bytes)| {
                let delayed = chance(faults.delays);
                if !delayed {
                    let _ = ends[*to].handle(&Packet::parse(bytes).unwrap(), now);
                }
                delayed
            });
            if ends[1].receiver.ready && !chance(faults.slowness) {
                received.push(ends[1].receiver.message.clone());
                ends[1].receiver.ready = false;
            }
            let done = ends[0].sender.is_idle()
                && unsent.len() == 0
                && in_flight.is_empty()
                && !ends[1].receiver.ready;
            if done || ends[0].sender.failure.is_some() {
                return (received, ends[0].sender.failure);
            }
            now += Duration::from_millis(5);
        }
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn rc_delivers_each_message_once_in_order_and_intact(
            sizes in prop::collection::vec(0..9000usize, 1..12),
            (loss, repeats, delays, slowness) in (0..12u8, 0..30u8, 0..30u8, 0..80u8),
            seed: u64,
        ) {
            let sent = messages(&sizes);
            let faults = Faults { loss, repeats, delays, slowness };
            let (received, failure) = deliver(Transport::Rc, &sent, faults, seed);
            prop_assert_eq!(failure, None);
            prop_assert!(received == sent, "{} of {} were delivered", received.len(), sent.len());
        }

        #[test]
        fn uc_delivers_only_whole_messages(
            sizes in prop::collection::vec(0..2000usize, 1..12),
            seed: u64,
        ) {
            let sent = messages(&sizes);
            let faults = Faults { loss: 10, repeats: 10, delays: 10, slowness: 0 };
            let (received, _) = deliver(Transport::Uc, &sent, faults, seed);
            prop_assert!(received.iter().all(|message| sent.contains(message)));
            prop_assert!(deliver(Transport::Uc, &sent, Faults::default(), seed).0 == sent);
        }
    }

    #[test]
    fn retries_have_limits() {
        let ends_in =
            |sizes: &[usize], faults| deliver(Transport::Rc, &messages(sizes), faults, 1).1;
        assert_eq!(
            ends_in(&[1], Faults { loss: 100, ..Faults::default() }),
            Some(WcStatus::RETRY_EXC_ERR)
        );
        assert_eq!(
            ends_in(&[1, 1], Faults { slowness: 100, ..Faults::default() }),
            Some(WcStatus::RNR_RETRY_EXC_ERR)
        );
        assert_eq!(ends_in(&[9001], Faults::default()), Some(WcStatus::REM_INV_REQ_ERR));
    }

    #[test]
    fn a_wrong_key_or_number_is_foreign() {
        let mut end = QueuePair::new(QpAttributes {
            pkey: PKey(0x0001),
            ..attributes(Transport::Ud, [17, 0], [18, 0])
        });
        let mut offer = |qpn, pkey, qkey| {
            let kind = Kind::Datagram { qkey, source_qpn: 18, immediate: None };
            end.handle(
                &Packet {
                    kind,
                    solicited: false,
                    ack_request: false,
                    pkey: PKey(pkey),
                    qpn,
                    psn: 0,
                    payload: &[],
                },
                Instant::now(),
            )
        };
        assert_eq!(
            [offer(9, 0x8001, 1), offer(17, 0x8002, 1), offer(17, 0x0001, 1), offer(17, 0x8001, 2)],
            [Err(Dropped::Foreign); 4]
        );
        assert_eq!(offer(17, 0x8001, 1), Ok(()));
    }
}
