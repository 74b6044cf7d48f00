alias: Report a stranger at any door
mode: queued
triggers:
  - trigger: mqtt
    topic: doorsight/+/event
conditions:
  - "{{ trigger.payload_json.event_type == 'stranger' }}"
  - "{{ (as_timestamp(now()) - as_timestamp(trigger.payload_json.time)) | abs < 15 }}"
actions:
  - action: notify.notify
    data:
      message: "A stranger is at the {{ trigger.payload_json.door }} door."
