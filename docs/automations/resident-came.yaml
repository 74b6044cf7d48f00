alias: Say who came to the front door
mode: queued
triggers:
  - trigger: state
    entity_id: event.doorsight_front_visit
    not_from: unavailable
    not_to: [unavailable, unknown]
conditions:
  - "{{ trigger.to_state.attributes.event_type == 'recognized' }}"
  - "{{ (as_timestamp(now()) - as_timestamp(trigger.to_state.attributes.time)) | abs < 15 }}"
actions:
  - action: notify.notify
    data:
      message: "{{ trigger.to_state.attributes.name }} is at the front door."
