_target_: qksweep.data.protocol.Protocol
