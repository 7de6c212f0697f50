//! A root lends its buffer, and the other ranks of its host write their blocks into it, all at once. A
//! rank that can't address the buffer sends its block instead.

use super::Link;
use super::one_pass::Loan;
use crate::Result;
use crate::buffer::{Slice, SliceMut, copy_bytes};
use crate::transport::Address;

impl Link<'_> {
    /// Fills one equal block of `buffer` for each rank: this one's from `own`, if it is not in place,
    /// and every other's from its [`deposit`](Self::deposit).
    pub(crate) async fn take_deposits(
        &self,
        own: Option<Slice<'_>>,
        mut buffer: SliceMut<'_>,
    ) -> Result<()> {
        let (device, count) = (self.device, buffer.len() / self.size());
        let block = |rank: usize| rank * count..(rank + 1) * count;
        let peers = || (0..self.size()).filter(|&peer| peer != self.rank());
        let address = |peer, buffer: &SliceMut<'_>| {
            device.address_for(self.world_rank(peer), buffer.shared().part(block(peer)))
        };
        let loan = Loan(device);
        for peer in peers().filter(|&peer| self.is_on_host(peer)) {
            let address = address(peer, &buffer).map_or(0, |address| address.0);
            self.send_copy(peer, Slice::new(&[address, (count * buffer.element().size) as u64]))?;
        }
        device.endpoint.flush();
        if let Some(own) = own {
            buffer.part(block(self.rank())).copy_from(own);
        }
        for peer in peers() {
            if self.is_on_host(peer) {
                self.notified(peer).await?;
            }
            match address(peer, &buffer) {
                Some(_) => self.notified(peer).await?,
                None => self.recv(peer, buffer.part(block(peer))).await?,
            };
        }
        loan.end();
        Ok(())
    }

    /// Gives `data` to the root's [`take_deposits`](Self::take_deposits).
    pub(crate) async fn deposit(&self, root: usize, data: Slice<'_>) -> Result<()> {
        let (device, world_root) = (self.device, self.world_rank(root));
        let mut lent = [0, data.bytes() as u64];
        if self.is_on_host(root) {
            // A root whose blocks are shorter lends nothing, and learns of the mistake from this.
            self.notify(root)?;
            self.recv(root, SliceMut::new(&mut lent)).await?;
        }
        let [address, bytes] = lent;
        if bytes != data.bytes() as u64 {
            return Err(device.garbled(world_root, "a loan of the wrong length"));
        }
        if address == 0 {
            return self.send(root, data).await.map(drop);
        }
        let to = device.resolve(world_root, Address(address), data.element(), data.len())?;
        // SAFETY: the root made this call with the same type and count. It lends this block to this rank
        // alone, until the notice below.
        device.visit(|| unsafe { copy_bytes(data.start(), to, data.bytes()) })?;
        self.notify(root)
    }
}
