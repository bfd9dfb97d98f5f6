import * as Schema from "effect/Schema";
import { stringify } from "yaml";
import type { Kind } from "./kind.ts";
import { GROUP, VERSION } from "./names.ts";

interface Node {
  readonly allOf?: ReadonlyArray<Node>;
  readonly anyOf?: ReadonlyArray<Node>;
  readonly properties?: Readonly<Record<string, Node>>;
  readonly additionalProperties?: Node | boolean;
  readonly items?: Node;
  readonly [keyword: string]: unknown;
}

const mergeAllOf = ({ allOf = [], ...rest }: Node): Node => Object.assign(rest, ...allOf.map(mergeAllOf)) as Node;

/** Turns JSON Schema 2020-12 into the structural schema that a CRD needs. */
const structural = (source: Node): Node => {
  const { anyOf, properties, additionalProperties, items, ...keywords } = mergeAllOf(source);
  const node: Record<string, unknown> = keywords;
  if (anyOf) {
    const types = anyOf.map((option) => String(option.type)).toSorted();
    if (types.join() !== "integer,string") throw new Error(`a CRD cannot hold a union of ${types.join(" and ")}`);
    node["x-kubernetes-int-or-string"] = true;
  }
  if (node.format === "int64") node.type = "integer";
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (items) node.items = structural(items);
  if (properties) {
    node.properties = Object.fromEntries(Object.entries(properties).map(([key, value]) => [key, structural(value)]));
  } else if (typeof additionalProperties === "object" && Object.keys(additionalProperties).length > 0) {
    node.additionalProperties = structural(additionalProperties);
  } else if (node.type === "object") node["x-kubernetes-preserve-unknown-fields"] = true;
  return node;
};

const schemaOf = (schema: Schema.Top): Node =>
  structural(
    Schema.toJsonSchemaDocument(schema, {
      referencePolicy: () => undefined,
      includeAnnotationKey: (key) => key.startsWith("x-kubernetes-"),
    }).schema,
  );

export const crdOf = (kind: Kind<unknown, unknown>) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.plural}.${GROUP}` },
  spec: {
    group: GROUP,
    scope: "Namespaced",
    names: {
      kind: kind.kind,
      listKind: `${kind.kind}List`,
      plural: kind.plural,
      singular: kind.kind.toLowerCase(),
      categories: ["windlass"],
    },
    versions: [
      {
        name: VERSION,
        served: true,
        storage: true,
        subresources: { status: {} },
        additionalPrinterColumns: kind.columns,
        schema: {
          openAPIV3Schema: {
            type: "object",
            description: kind.description,
            required: ["spec"],
            properties: { spec: schemaOf(kind.spec), status: schemaOf(kind.status) },
            "x-kubernetes-validations": kind.rules,
          },
        },
      },
    ],
  },
});

export const crdYaml = (kind: Kind<unknown, unknown>): string =>
  stringify(crdOf(kind), { aliasDuplicateObjects: false, lineWidth: 120, version: "1.1" });
