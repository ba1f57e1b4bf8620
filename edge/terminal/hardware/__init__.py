"""All that can open the door. A replay and the demo have none of it.

daemon: supervisor ─► controller_client ─socket─► controller ─► pins ─► relay, lights, switches
                   └► panel ─► OSDP bus
"""
