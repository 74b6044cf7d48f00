blueprint:
  name: "Doorsight: a stranger came or waits"
  description: >-
    Reports a stranger, and again if they stay. With `snapshot = true` the notice has that visitor's own picture.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    notify_action:
      name: Notify
      description: Your phone's action, such as notify.mobile_app_pixel.
      default: notify.notify
      selector:
        text:
    occasions:
      name: When
      description: Someone waits once they have stayed for Doorsight's `waiting_s`.
      default: [comes, waits]
      selector:
        select:
          multiple: true
          options:
            - {value: comes, label: A stranger comes}
            - {value: waits, label: A stranger waits}
            - {value: unidentified_waits, label: Someone waits who may or may not be a resident}
    doors:
      name: Doors
      description: Their names in Doorsight, such as front. Leave it empty for all.
      default: []
      selector:
        text:
          multiple: true

mode: parallel
max: 50

# Not the event entity: a state trigger can miss the second of two people who arrive together.
triggers:
  - trigger: mqtt
    topic: doorsight/+/event

variables:
  occasions: !input occasions
  doors: !input doors
  occasion: >-
    {% set event = trigger.payload_json %}
    {% if event.event_type == 'stranger' %} comes
    {% elif event.event_type == 'waiting' and event.verdict == 'stranger' %} waits
    {% elif event.event_type == 'waiting' and not event.name %} unidentified_waits
    {% endif %}

conditions:
  - "{{ occasion in occasions }}"
  - "{{ not doors or trigger.payload_json.door in doors | map('string') }}"
  # A broker that froze can deliver late.
  - "{{ (as_timestamp(now()) - as_timestamp(trigger.payload_json.time)) | abs < 15 }}"

actions:
  - action: !input notify_action
    data:
      message: >-
        {{ {'comes': 'A stranger is', 'waits': 'A stranger is waiting'}.get(occasion, 'Someone is waiting') }}
        at the {{ trigger.payload_json.door }} door.
      data: >-
        {% set visit = trigger.payload_json.visit %}
        {% set pictures = states.image | selectattr('attributes.visit', 'defined')
           | selectattr('attributes.visit', 'eq', visit) | map(attribute='entity_id') | list %}
        {{ dict({'image': '/api/image_proxy/' ~ pictures[0]} if pictures else {}, tag=visit) }}
